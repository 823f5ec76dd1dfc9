# /// script
# dependencies = ["torch"]
#
# [tool.torch-bisect]
# title = "Inductor can't compile the cumulative sum of a constant scalar"
# links = ["https://github.com/pytorch/pytorch/issues/193265"]
# bad = "2.12.0"
# expect = "IndexError"
# ///
import torch

running_total = torch.compile(lambda: torch.full((), 3.0).cumsum(0))
assert running_total().item() == 3
