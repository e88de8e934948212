"""Sleeps in a "load" range, and then launches with the GIL released."""

import contextlib
import ctypes
import sys
import time

try:
    from nvtx import annotate
except ImportError:
    support = ctypes.CDLL("libpython_support.so")

    @contextlib.contextmanager
    def annotate(name):
        support.range_push(name.encode())
        yield
        support.range_pop()

driver = ctypes.CDLL("libcuda.so.1")
launch = driver.cuLaunchKernel
kernel = ctypes.c_void_p()
driver.cuInit(0)
driver.cuModuleGetFunction(ctypes.byref(kernel), None, b"work")


def train():
    for _ in range(5):
        with annotate("load"):
            time.sleep(0.1)
        with annotate("compute"):
            for _ in range(10):
                launch(kernel, 999, 1, 1, 256, 1, 1, 0, None, None, None)
        driver.cuCtxSynchronize()


def häuslich_数():
    launch(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None)


if sys.argv[1:] == ["names"]:
    häuslich_数()
else:
    train()
