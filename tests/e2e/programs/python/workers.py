"""Has two multiprocessing workers launch kernels, started as argv says."""

import multiprocessing
import sys
import time

import torch


def work():
    torch.cuda.nvtx.range_push("worker")
    x = torch.zeros(1, device="cuda")
    for _ in range(10):
        x.add_(1)
    torch.cuda.synchronize()
    torch.cuda.nvtx.range_pop()
    # A forked worker ends with _exit().
    time.sleep(1.25)


if __name__ == "__main__":
    torch.cuda.nvtx.range_push("parent")
    context = multiprocessing.get_context(sys.argv[1])
    workers = [context.Process(target=work) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    torch.cuda.nvtx.range_pop()
    print([worker.exitcode for worker in workers])
