# /// script
# dependencies = ["torch"]
#
# [tool.torch-bisect]
# title = "Inductor reads past a dimension that eager select refuses"
# links = ["https://github.com/pytorch/pytorch/issues/183769"]
# bad = "2.12.0"
# ///
import torch


def second_of_one(rows):
    return torch.select(rows[:, None], 1, 1) + 1


try:
    result = torch.compile(second_of_one, fullgraph=True)(torch.ones(2, 3))
except Exception as error:
    if "out of range" not in str(error) and "out of bounds" not in str(error):
        raise
else:
    raise AssertionError(f"it returned a tensor of shape {tuple(result.shape)}")
