# /// script
# dependencies = ["torch"]
#
# [tool.torch-bisect]
# title = "MultiheadAttention without biases can't be scripted"
# links = ["https://github.com/pytorch/pytorch/issues/149391"]
# bad = "1.12.0"
# expect = "'NoneType' object has no attribute or method"
# ///
import torch
from torch import nn

scripted = torch.jit.script(nn.MultiheadAttention(8, 2, bias=False))
tokens = torch.ones(3, 2, 8)
assert scripted(tokens, tokens, tokens)[0].shape == tokens.shape
