#include "tests/sim/work.h"

#include <cstring>

#include "tests/sim/activity.h"
#include "tests/sim/calls.h"
#include "tests/sim/clock.h"
#include "tests/sim/faults.h"
#include "tests/sim/gpu.h"

namespace simgpu {
namespace {

// Made up, and only of a believable order.
constexpr int64_t kLeastNs = 1500;
constexpr int64_t kThreadsPerNs = 4;
constexpr int64_t kPageableBytesPerNs = 6;
constexpr int64_t kLinkBytesPerNs = 24;
constexpr int64_t kDeviceBytesPerNs = 250;
constexpr int64_t kLoadingNs = 100'000;

template <typename Record>
void Finish(Record record, const Slot& slot) {
  // As on some WSL2 machines: the work runs, and its records never come.
  static const bool kLoseRecords = Setting("SIMGPU_LOSE_GPU_RECORDS", 0) != 0;
  if (kLoseRecords) return;
  record.start = CuptiTime(slot.start_ns);
  record.end = CuptiTime(slot.end_ns);
  if constexpr (requires { record.deviceId; }) {
    record.deviceId = slot.device;
    record.contextId = ContextId(slot.device);
    record.streamId = slot.stream;
    record.correlationId = CorrelationId();
    record.graphId = slot.graph;
  }
  if constexpr (requires { record.graphNodeId; }) record.graphNodeId = slot.graph_node;
  activity::AppendUnfinished(record, slot.end_ns);
}

template <typename Record>
Work WorkOf(const Record& record, size_t amount, int64_t per_ns, std::function<void()> apply) {
  return {kLeastNs + static_cast<int64_t>(amount) / per_ns, std::move(apply),
          [record](const Slot& slot) { Finish(record, slot); }};
}

bool OnHost(const Region& region) {
  return region.kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
         region.kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
}

}  // namespace

Work KernelWork(CUfunction function, dim3 grid, dim3 block, unsigned shared_bytes) {
  CUpti_ActivityKernel10 record{};
  record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.name = function->symbol.c_str();
  record.gridX = static_cast<int32_t>(grid.x);
  record.gridY = static_cast<int32_t>(grid.y);
  record.gridZ = static_cast<int32_t>(grid.z);
  record.blockX = static_cast<int32_t>(block.x);
  record.blockY = static_cast<int32_t>(block.y);
  record.blockZ = static_cast<int32_t>(block.z);
  record.registersPerThread = kRegisters;
  record.dynamicSharedMemory = static_cast<int32_t>(shared_bytes);
  const size_t threads = size_t{grid.x} * grid.y * grid.z * block.x * block.y * block.z;
  return WorkOf(record, threads, kThreadsPerNs, [] {});
}

Work CopyWork(void* to, const void* from, size_t bytes, bool async) {
  const Region source = RegionOf(from);
  const Region target = RegionOf(to);
  const auto copy = [=] { std::memmove(to, from, bytes); };
  const auto describe = [&](auto record, CUpti_ActivityKind kind, CUpti_ActivityMemcpyKind way) {
    record.kind = kind;
    record.copyKind = way;
    record.srcKind = source.kind;
    record.dstKind = target.kind;
    record.flags = async ? CUPTI_ACTIVITY_FLAG_MEMCPY_ASYNC : 0;
    record.bytes = bytes;
    return record;
  };
  if (!OnHost(source) && !OnHost(target) && source.device != target.device) {
    auto record = describe(CUpti_ActivityMemcpyPtoP4{}, CUPTI_ACTIVITY_KIND_MEMCPY2,
                           CUPTI_ACTIVITY_MEMCPY_KIND_PTOP);
    record.srcDeviceId = source.device;
    record.dstDeviceId = target.device;
    return WorkOf(record, bytes, kLinkBytesPerNs, copy);
  }
  const CUpti_ActivityMemcpyKind way =
      OnHost(source)
          ? (OnHost(target) ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOH : CUPTI_ACTIVITY_MEMCPY_KIND_HTOD)
          : (OnHost(target) ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOH : CUPTI_ACTIVITY_MEMCPY_KIND_DTOD);
  auto record = describe(CUpti_ActivityMemcpy6{}, CUPTI_ACTIVITY_KIND_MEMCPY, way);
  record.copyCount = 1;
  const bool pageable = source.address == nullptr || target.address == nullptr;
  const int64_t speed =
      way == CUPTI_ACTIVITY_MEMCPY_KIND_DTOD ? kDeviceBytesPerNs : kLinkBytesPerNs;
  return WorkOf(record, bytes, pageable ? kPageableBytesPerNs : speed, copy);
}

Work MemsetWork(void* to, uint32_t value, size_t element_bytes, size_t count, bool async) {
  CUpti_ActivityMemset4 record{};
  record.kind = CUPTI_ACTIVITY_KIND_MEMSET;
  record.value = value;
  record.bytes = element_bytes * count;
  record.memoryKind = RegionOf(to).kind;
  record.flags = async ? CUPTI_ACTIVITY_FLAG_MEMSET_ASYNC : 0;
  return WorkOf(record, record.bytes, kDeviceBytesPerNs, [=] {
    if (element_bytes == 1) std::memset(to, static_cast<int>(value), count);
    for (size_t i = 0; element_bytes > 1 && i < count; ++i) {
      std::memcpy(static_cast<char*>(to) + i * element_bytes, &value, element_bytes);
    }
  });
}

Work MigrationWork(const Region& region, bool prefetch) {
  CUpti_ActivityUnifiedMemoryCounter3 record{};
  record.kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER;
  record.counterKind = region.on_device
                           ? CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD
                           : CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH;
  record.value = region.bytes;
  record.address = reinterpret_cast<uintptr_t>(region.address);
  record.srcId = region.on_device ? CUPTI_UNIFIED_MEMORY_CPU_DEVICE_ID : CurrentDevice();
  record.dstId = region.on_device ? CurrentDevice() : CUPTI_UNIFIED_MEMORY_CPU_DEVICE_ID;
  record.flags = prefetch ? CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER
                          : CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE;
  return WorkOf(record, region.bytes, kPageableBytesPerNs, [] {});
}

void RecordWholeGraph(const Slot& slot) {
  CUpti_ActivityGraphTrace2 record{};
  record.kind = CUPTI_ACTIVITY_KIND_GRAPH_TRACE;
  Finish(record, slot);
}

void LoadLazily(CUfunction function) {
  if (function->loaded || function->loaded.exchange(true)) return;
  const int64_t start_ns = Now();
  SleepUntil(start_ns + kLoadingNs);
  CUpti_ActivityOverhead3 record{};
  record.kind = CUPTI_ACTIVITY_KIND_OVERHEAD;
  record.overheadKind = CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING;
  record.objectKind = CUPTI_ACTIVITY_OBJECT_THREAD;
  record.objectId.pt = {static_cast<uint32_t>(DriverPid()), ThreadId()};
  record.start = CuptiTime(start_ns);
  record.end = CuptiTime(Now());
  record.correlationId = CorrelationId();
  activity::Append(record);
}

}  // namespace simgpu
