"""PyTorch and Triton work for `cuda-check run`, which faults if the second argument is `bad`."""

import os
import sys

import torch
import triton
import triton.language as tl

framework, bad = sys.argv[1], sys.argv[2] == "bad"


@triton.jit
def strided_copy(source, target, stride, BLOCK: tl.constexpr):
    offsets = tl.arange(0, BLOCK)
    values = tl.load(source + offsets.to(tl.int64) * stride)  # [triton]
    tl.store(target + offsets, values + 1)


x = torch.arange(64.0, device="cuda")
if framework == "triton":
    y = torch.empty_like(x)
    strided_copy[(1,)](x, y, 1 << 36 if bad else 1, BLOCK=64)
else:
    # Under torchrun, only the second worker faults.
    bad = bad and os.environ.get("RANK", "1") == "1"
    y = x[torch.tensor([3, 1000 if bad else 5], device="cuda")]
print(y.sum().item())
