// Every kind of memory is host memory, so copies and memsets really happen. Thread-safe.
#pragma once

#include <cupti.h>

#include <cstddef>
#include <vector>

namespace simgpu {

struct Region {
  char* address = nullptr;
  size_t bytes = 0;
  CUpti_ActivityMemoryKind kind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
  int device = 0;
  // For managed memory.
  bool on_device = false;
};

int Allocate(void** address, size_t bytes, CUpti_ActivityMemoryKind kind);
int Free(void* address);

// For memory that someone else owns: registered host memory, and __device__ variables.
int Adopt(const Region& region);
int Disown(void* address);

bool HasEverManaged();

// What is not known is pageable.
Region RegionOf(const void* address);

// False if the bytes run past the end of a known region.
bool Fits(const void* address, size_t bytes);

// Moves the managed region at `address`, or all of them if it is null. Returns those that moved.
std::vector<Region> Migrate(const void* address, bool to_device);

}  // namespace simgpu
