# /// script
# dependencies = ["torch"]
#
# [tool.torch-bisect]
# title = "A pass of Inductor's trips on the log_softmax of a product of scalars"
# links = ["https://github.com/pytorch/pytorch/issues/190418"]
# bad = "2.13.0"
# expect = "IndexError"
# ///
import torch


def squared_then_normalised(value):
    return torch.log_softmax(value * value, -1)


assert torch.compile(squared_then_normalised)(torch.tensor(2.0)).item() == 0
