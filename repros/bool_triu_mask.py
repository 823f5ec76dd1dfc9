# /// script
# dependencies = ["torch"]
#
# [tool.torch-bisect]
# title = "triu fails on the result of a comparison"
# links = ["https://github.com/pytorch/pytorch/issues/24035"]
# bad = "1.2.0"
# expect = "triu.* not implemented"
# ///
import torch

positions = torch.arange(3)
assert (positions >= 0).expand(3, 3).contiguous().triu(1).sum().item() == 3
