# /// script
# dependencies = ["torch"]
#
# [tool.torch-bisect]
# title = "The backward pass of conv_transpose3d fails on a permuted gradient"
# links = ["https://github.com/pytorch/pytorch/issues/70440"]
# bad = "1.4.0"
# expect = "needs to be contiguous"
# ///
import torch
import torch.nn.functional as F

# The incoming gradient has its channel axis last in memory. The fix is pull request 67829.
x = torch.ones(2, 3, 2, 2, 2)
weight = torch.ones(3, 4, 2, 2, 2, requires_grad=True)
bias = torch.zeros(4, requires_grad=True)
y = F.conv_transpose3d(x, weight, bias)
grad = torch.arange(float(y.numel())).view(2, 3, 3, 3, 4).permute(0, 4, 1, 2, 3)
(y.permute(0, 2, 3, 4, 1).contiguous() * grad.permute(0, 2, 3, 4, 1)).sum().backward()
assert torch.allclose(bias.grad, grad.transpose(0, 1).reshape(4, -1).sum(1)), "wrong bias gradient"
