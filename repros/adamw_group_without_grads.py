# /// script
# dependencies = ["torch"]
#
# [tool.torch-bisect]
# title = "AdamW fails when its first parameter group has no gradients"
# links = ["https://github.com/pytorch/pytorch/issues/53354"]
# bad = "1.8.0"
# expect = "UnboundLocalError"
# ///
import torch

frozen = torch.ones(3, requires_grad=True)
trained = torch.ones(3, requires_grad=True)
optimizer = torch.optim.AdamW([{"params": [frozen]}, {"params": [trained]}], lr=0.1)
trained.sum().backward()
optimizer.step()
assert (trained < 1).all()
