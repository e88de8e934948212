"""As much of PyTorch as tests/gpu/torch_loop.py uses, on the simulated GPU."""

import contextlib
import ctypes
from types import SimpleNamespace

_driver = ctypes.CDLL("libcuda.so.1")
_nvtx = ctypes.CDLL("libpython_support.so")


class _Tensor:
    def __init__(self):
        self._kernel = ctypes.c_void_p()
        _driver.cuInit(0)
        _driver.cuModuleGetFunction(ctypes.byref(self._kernel), None, b"add")

    def add_(self, _):
        _driver.cuLaunchKernel(
            self._kernel, 1, 1, 1, 256, 1, 1, 0, None, None, None)


def zeros(_, device):
    assert device == "cuda"
    return _Tensor()


profiler = SimpleNamespace(profile=contextlib.nullcontext)
cuda = SimpleNamespace(
    is_available=lambda: _driver.cuInit(0) == 0,
    synchronize=_driver.cuCtxSynchronize,
    nvtx=SimpleNamespace(
        range_push=lambda name: _nvtx.range_push(name.encode()),
        range_pop=_nvtx.range_pop,
    ),
)
