#include "tests/sim/replay_records.h"

#include <map>
#include <set>
#include <string>

#include "tests/sim/activity.h"
#include "tests/sim/clock.h"
#include "tests/sim/real_cupti.h"

namespace simgpu {
namespace {

namespace v1 = prof::v1;

// Records point to their names for as long as the process lives.
const char* Keep(const std::string& text) {
  static auto& texts = *new std::set<std::string>();
  return texts.insert(text).first->c_str();
}

uint64_t At(const std::vector<uint64_t>& column, size_t i) {
  return column.empty() ? 0 : column[i];
}

template <typename Record>
Replayed Finish(Record record, CUpti_ActivityKind kind, const prof::Batch& batch, size_t i) {
  const v1::Shape& shape = batch.shapes[batch.shape[i]];
  record.kind = kind;
  if constexpr (requires { record.correlationId; })
    record.correlationId = At(batch.correlation_id, i);
  if constexpr (requires { record.deviceId; }) record.deviceId = shape.device();
  if constexpr (requires { record.contextId; }) record.contextId = shape.context();
  if constexpr (requires { record.streamId; })
    record.streamId = shape.has_stream() ? shape.stream() : ~0U;
  if constexpr (requires { record.graphId; }) record.graphId = shape.graph_id();
  if constexpr (requires { record.graphNodeId; }) record.graphNodeId = At(batch.graph_node_id, i);
  if constexpr (requires { record.bytes; }) record.bytes = At(batch.bytes, i);
  const int64_t start_ns = batch.start_ns[i];
  const int64_t end_ns = start_ns + batch.duration_ns[i];
  return {{At(batch.correlation_id, i), batch.kind == v1::EVENT_KIND_API},
          end_ns,
          [=](int64_t shift_ns) mutable {
            record.start = CuptiTime(start_ns + shift_ns);
            record.end = CuptiTime(end_ns + shift_ns);
            activity::Append(record);
          }};
}

CUpti_ActivityKernel10 Kernel(const prof::Batch& batch, const v1::Shape& shape) {
  CUpti_ActivityKernel10 record{};
  record.name = Keep(batch.NameOf(shape));
  record.gridX = static_cast<int32_t>(shape.grid_x());
  record.gridY = static_cast<int32_t>(shape.grid_y());
  record.gridZ = static_cast<int32_t>(shape.grid_z());
  record.blockX = static_cast<int32_t>(shape.block_x());
  record.blockY = static_cast<int32_t>(shape.block_y());
  record.blockZ = static_cast<int32_t>(shape.block_z());
  record.registersPerThread = shape.registers_per_thread();
  record.staticSharedMemory = static_cast<int32_t>(shape.static_shared_bytes());
  record.dynamicSharedMemory = static_cast<int32_t>(shape.dynamic_shared_bytes());
  record.sharedMemoryExecuted = shape.shared_config_bytes();
  record.localMemoryPerThread = shape.local_bytes_per_thread();
  record.localMemoryTotal_v2 = shape.local_bytes_total();
  return record;
}

Replayed Copy(const prof::Batch& batch, size_t i, const v1::Shape& shape) {
  if (shape.direction() >= v1::DIRECTION_UNIFIED_HOST_TO_DEVICE) {
    CUpti_ActivityUnifiedMemoryCounter3 record{};
    record.counterKind = shape.direction() == v1::DIRECTION_UNIFIED_HOST_TO_DEVICE
                             ? CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD
                         : shape.direction() == v1::DIRECTION_UNIFIED_DEVICE_TO_HOST
                             ? CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH
                             : CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD;
    record.value = At(batch.bytes, i);
    record.address = At(batch.address, i);
    record.srcId = record.dstId = shape.device();
    record.flags = shape.migration_cause();
    return Finish(record, CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER, batch, i);
  }
  const auto described = [&](auto record) {
    record.copyKind = shape.direction();
    record.srcKind = shape.source_memory();
    record.dstKind = shape.memory();
    return record;
  };
  if (shape.direction() != v1::DIRECTION_PEER_TO_PEER) {
    return Finish(described(CUpti_ActivityMemcpy6{}), CUPTI_ACTIVITY_KIND_MEMCPY, batch, i);
  }
  auto record = described(CUpti_ActivityMemcpyPtoP4{});
  record.srcDeviceId = shape.source_device();
  record.dstDeviceId = shape.destination_device();
  return Finish(record, CUPTI_ACTIVITY_KIND_MEMCPY2, batch, i);
}

Replayed Call(const prof::Batch& batch, size_t i, const v1::Shape& shape) {
  static auto& ids = *new std::map<std::string, CUpti_CallbackId>();
  const bool driver = shape.api() == v1::API_DRIVER;
  const auto [entry, added] = ids.try_emplace(batch.NameOf(shape));
  if (added) {
    entry->second = CallbackIdOf(driver ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API,
                                 entry->first);
  }
  CUpti_ActivityAPI record{};
  record.cbid = entry->second;
  record.threadId = shape.thread();
  record.returnValue = shape.result();
  return Finish(record, driver ? CUPTI_ACTIVITY_KIND_DRIVER : CUPTI_ACTIVITY_KIND_RUNTIME, batch,
                i);
}

}  // namespace

std::optional<Replayed> ToRecord(const prof::Batch& batch, size_t event) {
  const v1::Shape& shape = batch.shapes[batch.shape[event]];
  switch (batch.kind) {
    case v1::EVENT_KIND_KERNEL:
      return Finish(Kernel(batch, shape), CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, batch, event);
    case v1::EVENT_KIND_MEMCPY:
      return Copy(batch, event, shape);
    case v1::EVENT_KIND_API:
      return Call(batch, event, shape);
    case v1::EVENT_KIND_GRAPH:
      return Finish(CUpti_ActivityGraphTrace2{}, CUPTI_ACTIVITY_KIND_GRAPH_TRACE, batch, event);
    case v1::EVENT_KIND_MEMSET: {
      CUpti_ActivityMemset4 record{};
      record.value = shape.fill_value();
      record.memoryKind = shape.memory();
      return Finish(record, CUPTI_ACTIVITY_KIND_MEMSET, batch, event);
    }
    case v1::EVENT_KIND_SYNC: {
      CUpti_ActivitySynchronization2 record{};
      record.type = static_cast<CUpti_ActivitySynchronizationType>(shape.sync_kind());
      record.cudaEventId = At(batch.cuda_event_id, event);
      return Finish(record, CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, batch, event);
    }
    default:
      return std::nullopt;
  }
}

}  // namespace simgpu
