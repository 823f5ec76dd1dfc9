# /// script
# dependencies = ["torch"]
#
# [tool.torch-bisect]
# title = "A DTensor can't be sliced to the full size of its sharded dimension"
# links = ["https://github.com/pytorch/pytorch/issues/170427"]
# bad = "2.9.0"
# good = "2.8.0"
# expect = "aten.alias"
# ranks = 2
# ///
import torch
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Shard, distribute_tensor

sharded = distribute_tensor(torch.zeros(2, 6), init_device_mesh("cpu", (2,)), [Shard(1)])
assert sharded[:, :6].shape == (2, 6)
