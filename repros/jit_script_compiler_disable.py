# /// script
# dependencies = ["torch"]
#
# [tool.torch-bisect]
# title = "A module that uses torch.compiler.disable can't be scripted"
# links = ["https://github.com/pytorch/pytorch/issues/160059"]
# bad = "2.8.0"
# expect = "undefined value halve"
# ///
import torch
from torch import nn


def halve(x):
    return x / 2


class Halver(nn.Module):
    @torch.compiler.disable(recursive=False)
    def forward(self, x):
        return halve(x)


assert torch.jit.script(Halver())(torch.ones(2)).tolist() == [0.5, 0.5]
