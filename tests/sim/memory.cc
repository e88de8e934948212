#include "tests/sim/memory.h"

#include <sys/mman.h>

#include <atomic>
#include <map>
#include <mutex>

#include "tests/sim/activity.h"
#include "tests/sim/calls.h"
#include "tests/sim/clock.h"
#include "tests/sim/gpu.h"

namespace simgpu {
namespace {

std::mutex mutex;
std::atomic<bool> ever_managed = false;
// Descending, so that lower_bound() finds the region that starts at or below an address.
auto& regions = *new std::map<const char*, Region, std::greater<>>();

bool Holds(const Region& region, const void* address) {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(region.address) <
         region.bytes;
}

void Record(const Region& region, CUpti_ActivityMemoryOperationType operation) {
  CUpti_ActivityMemory4 record{};
  record.kind = CUPTI_ACTIVITY_KIND_MEMORY2;
  record.memoryOperationType = operation;
  record.memoryKind = region.kind;
  record.correlationId = CorrelationId();
  record.address = reinterpret_cast<uintptr_t>(region.address);
  record.bytes = region.bytes;
  record.timestamp = CuptiTime(Now());
  record.deviceId = region.device;
  record.contextId = ContextId(region.device);
  record.streamId = CUPTI_INVALID_STREAM_ID;
  activity::Append(record);
}

}  // namespace

int Allocate(void** address, size_t bytes, CUpti_ActivityMemoryKind kind) {
  if (address == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *address = nullptr;
  if (bytes == 0) return CUDA_SUCCESS;
  if (bytes > kMemoryBytes) return CUDA_ERROR_OUT_OF_MEMORY;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
  if (kind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED) ever_managed = true;
  const Region region{static_cast<char*>(memory), bytes, kind, CurrentDevice()};
  Record(region, CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION);
  *address = memory;
  return Adopt(region);
}

int Free(void* address) {
  if (address == nullptr) return CUDA_SUCCESS;
  const Region region = RegionOf(address);
  if (const int error = Disown(address)) return error;
  Record(region, CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE);
  munmap(address, region.bytes);
  return CUDA_SUCCESS;
}

int Adopt(const Region& region) {
  const std::lock_guard lock(mutex);
  return regions.emplace(region.address, region).second ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

int Disown(void* address) {
  const std::lock_guard lock(mutex);
  return regions.erase(static_cast<char*>(address)) == 1 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

bool HasEverManaged() { return ever_managed; }

Region RegionOf(const void* address) {
  const std::lock_guard lock(mutex);
  const auto found = regions.lower_bound(static_cast<const char*>(address));
  return found != regions.end() && Holds(found->second, address) ? found->second : Region();
}

bool Fits(const void* address, size_t bytes) {
  const Region region = RegionOf(address);
  return region.address == nullptr ||
         bytes <= region.bytes - (static_cast<const char*>(address) - region.address);
}

std::vector<Region> Migrate(const void* address, bool to_device) {
  const std::lock_guard lock(mutex);
  std::vector<Region> moved;
  for (auto& [start, region] : regions) {
    if (region.kind != CUPTI_ACTIVITY_MEMORY_KIND_MANAGED || region.on_device == to_device)
      continue;
    if (address != nullptr && !Holds(region, address)) continue;
    region.on_device = to_device;
    moved.push_back(region);
  }
  return moved;
}

}  // namespace simgpu
