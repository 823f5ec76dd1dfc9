# /// script
# dependencies = ["torch"]
#
# [tool.torch-bisect]
# title = "A view across a DTensor's sharded dimension puts values in the wrong places"
# links = ["https://github.com/pytorch/pytorch/issues/179502"]
# bad = "2.11.0"
# expect = "scrambled"
# ranks = 2
# ///
import torch
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Shard, distribute_tensor

whole = torch.arange(24.0).view(6, 4)
sharded = distribute_tensor(whole, init_device_mesh("cpu", (2,)), [Shard(1)])
try:
    viewed = sharded.view(8, 3).full_tensor()
except RuntimeError as error:  # refusing is right, too
    if "redistribut" not in str(error):
        raise
else:
    assert torch.equal(viewed, whole.view(8, 3)), "the values are scrambled"
