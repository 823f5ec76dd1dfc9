# /// script
# dependencies = ["torch"]
#
# [tool.torch-bisect]
# title = "A linear layer refuses a DTensor that is sharded along its sequence"
# links = ["https://github.com/pytorch/pytorch/issues/172102"]
# bad = "2.9.1"
# expect = "(?i)flatten|sharding propagation"
# ranks = 2
# ///
import torch
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor

mesh = init_device_mesh("cpu", (2,))
tokens = distribute_tensor(torch.ones(2, 6, 3), mesh, [Shard(1)])
weight = distribute_tensor(torch.ones(5, 3), mesh, [Replicate()])
bias = distribute_tensor(torch.ones(5), mesh, [Replicate()])
assert torch.nn.functional.linear(tokens, weight, bias).full_tensor().eq(4).all()
