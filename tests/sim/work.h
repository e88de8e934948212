// The things a stream can do: how long each takes, and the record it leaves. Kernels do not run.
#pragma once

#include <cuda.h>
#include <vector_types.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>

#include "tests/sim/memory.h"

// What CUfunction points to. Never deleted, because records point to its name.
struct CUfunc_st {
  std::string symbol;
  std::atomic<bool> loaded = false;
};

namespace simgpu {

// For each thread of any kernel.
inline constexpr int kRegisters = 32;

// Where and when a piece of work runs.
struct Slot {
  int device = 0;
  uint32_t stream = 0;
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  uint32_t graph = 0;
  uint64_t graph_node = 0;
};

struct Work {
  int64_t duration_ns = 0;
  // Its effect on memory, which happens at submission and so in program order.
  std::function<void()> apply;
  std::function<void(const Slot&)> record;
};

Work KernelWork(CUfunction function, dim3 grid, dim3 block, unsigned shared_bytes);
Work CopyWork(void* to, const void* from, size_t bytes, bool async);
Work MemsetWork(void* to, uint32_t value, size_t element_bytes, size_t count, bool async);
Work MigrationWork(const Region& region, bool prefetch);

void RecordWholeGraph(const Slot& slot);

// The first launch of a function loads it.
void LoadLazily(CUfunction function);

}  // namespace simgpu
