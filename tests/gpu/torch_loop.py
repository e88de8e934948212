"""Launches one small kernel many times, and prints the cost of each as JSON.

With --profiler, it does so under torch.profiler.
"""

import contextlib
import json
import sys
import time

import torch

BURST = 500
BURSTS = 40


def main():
    x = torch.zeros(256, device="cuda")
    profiler = contextlib.nullcontext()
    if "--profiler" in sys.argv:
        profiler = torch.profiler.profile()
    burst_ns = []
    with profiler:
        for _ in range(BURSTS):
            torch.cuda.nvtx.range_push("burst")
            start_ns = time.perf_counter_ns()
            for _ in range(BURST):
                x.add_(1)
            burst_ns.append(time.perf_counter_ns() - start_ns)
            torch.cuda.synchronize()
            torch.cuda.nvtx.range_pop()
    warm = burst_ns[BURSTS // 2:]
    print(json.dumps({
        "launches": BURST * BURSTS,
        "ranges": BURSTS,
        "ns_per_launch": sum(warm) / len(warm) / BURST,
    }))


if __name__ == "__main__":
    main()
