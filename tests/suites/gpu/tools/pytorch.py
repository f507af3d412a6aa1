"""Checks that the extension named on the command line uses PyTorch's copies of CUDA."""

import ctypes
import os
import re
import signal
import sys

import torch

signal.alarm(240)


def mapped():
    with open("/proc/self/maps") as maps:
        return set(re.findall(r"/.*/lib(?:cuda|cudart|cufft|cublas)\.so.*", maps.read()))


values = torch.ones(8, 8, device="cuda")
values = values @ values
torch.fft.fft(values)
torch.cuda.synchronize()
before = mapped()

extension = ctypes.CDLL(sys.argv[1])
extension.describe_libraries.restype = ctypes.c_char_p
extension.sum_by_fft_and_dot.restype = ctypes.c_float
total = extension.sum_by_fft_and_dot(
    ctypes.c_void_p(values.data_ptr()), ctypes.c_size_t(values.numel())
)
assert total == values.sum().item() == 512, total

description = extension.describe_libraries().decode()
print("PyTorch", torch.__version__)
print(description)
ours = {os.path.realpath(line.split("\t")[0]) for line in description.splitlines()}
assert len(ours) == 4 and ours == before == mapped(), (ours, before, mapped())
