# /// script
# dependencies = ["torch"]
#
# [tool.torch-bisect]
# title = "load_state_dict fails on a sparse parameter"
# links = ["https://github.com/pytorch/pytorch/issues/22616"]
# bad = "1.1.0"
# expect = "in loading state_dict"
# ///
import torch
from torch import nn

module = nn.Module()
module.adjacency = nn.Parameter(torch.eye(3).to_sparse())
module.load_state_dict(module.state_dict())
