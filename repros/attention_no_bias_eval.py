# /// script
# dependencies = ["torch"]
#
# [tool.torch-bisect]
# title = "MultiheadAttention without biases fails in eval mode"
# links = ["https://github.com/pytorch/pytorch/issues/88669"]
# bad = "1.12.0"
# expect = "NoneType"
# ///
import torch
from torch import nn

attention = nn.MultiheadAttention(8, 2, bias=False, batch_first=True).eval()
tokens = torch.ones(2, 3, 8)
with torch.no_grad():
    output, _ = attention(tokens, tokens, tokens)
assert output.shape == tokens.shape
