# /// script
# dependencies = ["torch", "numpy"]
#
# [tool.torch-bisect]
# title = "asarray fails on a zero-dimensional NumPy array"
# links = ["https://github.com/pytorch/pytorch/issues/97021"]
# bad = "2.0.0"
# expect = "can't convert np.ndarray"
# ///
import numpy as np
import torch

assert torch.asarray(np.array(2.5)).item() == 2.5
