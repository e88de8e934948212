#include "tests/sim/streams.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "tests/sim/activity.h"
#include "tests/sim/calls.h"
#include "tests/sim/clock.h"
#include "tests/sim/counters.h"
#include "tests/sim/faults.h"
#include "tests/sim/gpu.h"

// What the handles point to. None is ever deleted.

struct CUgraph_st {
  std::vector<simgpu::Work> nodes;
};

struct CUgraphExec_st {
  uint32_t id;
  std::vector<simgpu::Work> nodes;
};

struct CUstream_st {
  int device = 0;
  uint32_t id = 0;
  // Takes turns with the null stream.
  bool blocking = true;
  int64_t idle_ns = 0;
  std::deque<int64_t> queued_ends_ns;
  CUgraph capture = nullptr;
};

struct CUevent_st {
  uint32_t id = 0;
  int64_t time_ns = 0;
  CUgraph capture = nullptr;
};

namespace simgpu {
namespace {

constexpr int64_t kLaunchLatencyNs = 4000;
// Between back-to-back work, as on an H100.
constexpr int64_t kTurnaroundNs = 1250;
constexpr size_t kQueueDepth = 1024;
constexpr uint32_t kNotApplicable = CUPTI_SYNCHRONIZATION_INVALID_VALUE;

struct Device {
  CUstream_st null_stream;
  int64_t blocking_idle_ns = 0;
  int64_t idle_ns = 0;
};

std::mutex mutex;
auto& devices = *new std::map<int, Device>();
auto& streams = *new std::deque<CUstream_st>();
auto& events = *new std::deque<CUevent_st>();
auto& graphs = *new std::deque<CUgraph_st>();
auto& executables = *new std::deque<CUgraphExec_st>();

CUstream_st& Resolve(CUstream stream) {
  if (stream != nullptr && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD)
    return *stream;
  CUstream_st& null_stream = devices[CurrentDevice()].null_stream;
  null_stream.device = CurrentDevice();
  null_stream.id = NullStreamId(CurrentDevice());
  return null_stream;
}

// When all that the stream's next work must follow is done.
int64_t ReadyNs(const CUstream_st& stream) {
  const Device& device = devices[stream.device];
  if (&stream == &device.null_stream) return std::max(stream.idle_ns, device.blocking_idle_ns);
  return std::max(stream.idle_ns, stream.blocking ? device.null_stream.idle_ns : 0);
}

Slot Schedule(CUstream handle, int64_t duration_ns) {
  std::unique_lock lock(mutex);
  CUstream_st& stream = Resolve(handle);
  const int64_t start_ns = std::max(ReadyNs(stream) + kTurnaroundNs, Now() + kLaunchLatencyNs);
  const Slot slot{stream.device, stream.id, start_ns, start_ns + duration_ns};
  Device& device = devices[stream.device];
  stream.idle_ns = slot.end_ns;
  device.idle_ns = std::max(device.idle_ns, slot.end_ns);
  if (stream.blocking) device.blocking_idle_ns = std::max(device.blocking_idle_ns, slot.end_ns);
  stream.queued_ends_ns.push_back(slot.end_ns);
  if (stream.queued_ends_ns.size() <= kQueueDepth) return slot;
  const int64_t room_ns = stream.queued_ends_ns.front();
  stream.queued_ends_ns.pop_front();
  lock.unlock();
  SleepUntil(room_ns);
  return slot;
}

int Sync(CUpti_ActivitySynchronizationType type, int64_t until_ns, bool wait, uint32_t stream,
         uint32_t event) {
  CUpti_ActivitySynchronization2 record{};
  record.start = CuptiTime(Now());
  if (wait) SleepUntil(until_ns);
  record.kind = CUPTI_ACTIVITY_KIND_SYNCHRONIZATION;
  record.type = type;
  record.end = CuptiTime(Now());
  record.correlationId = CorrelationId();
  record.contextId = ContextId(CurrentDevice());
  record.streamId = stream;
  record.cudaEventId = event;
  record.returnValue = Now() < until_ns ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
  activity::Append(record);
  return static_cast<int>(record.returnValue);
}

template <typename Read>
auto Locked(Read read) {
  const std::lock_guard lock(mutex);
  return read();
}

}  // namespace

int CreateStream(CUstream* stream, unsigned flags) {
  const std::lock_guard lock(mutex);
  const auto id = static_cast<uint32_t>(32 + streams.size());
  *stream =
      &streams.emplace_back(CUstream_st{CurrentDevice(), id, flags != CU_STREAM_NON_BLOCKING});
  return CUDA_SUCCESS;
}

uint32_t StreamId(CUstream stream) {
  return Locked([&] { return Resolve(stream).id; });
}

int Submit(CUstream stream, const Work& work) {
  if (CUgraph capture = Locked([&] { return Resolve(stream).capture; })) {
    return AddNode(nullptr, capture, work);
  }
  work.apply();
  work.record(Schedule(stream, work.duration_ns));
  return CUDA_SUCCESS;
}

int Launch(CUfunction function, dim3 grid, dim3 block, unsigned shared_bytes, CUstream stream) {
  if (function == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  const uint64_t threads = uint64_t{block.x} * block.y * block.z;
  if (threads == 0 || threads > 1024 || grid.x == 0 || grid.y == 0 || grid.z == 0) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  LoadLazily(function);
  // Every kernel is taken to touch all managed memory.
  if (!IsCapturing(stream)) {
    for (const Region& region : Migrate(nullptr, true))
      Submit(stream, MigrationWork(region, false));
  }
  Work work = KernelWork(function, grid, block, shared_bytes);
  if (!IsCapturing(stream)) {
    work.duration_ns *= static_cast<int64_t>(
        counters::OnKernel(function->symbol, threads * grid.x * grid.y * grid.z, work.duration_ns));
  }
  return Submit(stream, work);
}

int Copy(void* to, const void* from, size_t bytes, CUstream stream, bool async,
         std::function<void()> apply) {
  if (bytes == 0) return CUDA_SUCCESS;
  if (to == nullptr || from == nullptr || !Fits(to, bytes) || !Fits(from, bytes))
    return CUDA_ERROR_INVALID_VALUE;
  Require(!counters::IsEnabled(CurrentDevice()), "nothing is copied under the range profiler");
  Work work = CopyWork(to, from, bytes, async);
  if (apply) work.apply = std::move(apply);
  const int result = Submit(stream, work);
  const bool pageable = RegionOf(to).address == nullptr || RegionOf(from).address == nullptr;
  if ((!async || pageable) && !IsCapturing(stream)) {
    SleepUntil(Locked([&] { return Resolve(stream).idle_ns; }));
  }
  return result;
}

int CopyRows(const CUDA_MEMCPY2D& rows, CUstream stream, bool async) {
  const auto address = [](CUmemorytype type, const void* host, CUdeviceptr device) {
    return const_cast<char*>(type == CU_MEMORYTYPE_HOST ? static_cast<const char*>(host)
                                                        : std::bit_cast<char*>(device));
  };
  char* to = address(rows.dstMemoryType, rows.dstHost, rows.dstDevice);
  const char* from = address(rows.srcMemoryType, rows.srcHost, rows.srcDevice);
  return Copy(to, from, rows.WidthInBytes * rows.Height, stream, async, [=] {
    for (size_t row = 0; row < rows.Height; ++row) {
      std::memmove(to + row * rows.dstPitch, from + row * rows.srcPitch, rows.WidthInBytes);
    }
  });
}

int Fill(void* to, uint32_t value, size_t element_bytes, size_t count, CUstream stream,
         bool async) {
  if (count == 0) return CUDA_SUCCESS;
  if (to == nullptr || !Fits(to, element_bytes * count)) return CUDA_ERROR_INVALID_VALUE;
  return Submit(stream, MemsetWork(to, value, element_bytes, count, async));
}

int Prefetch(const void* address, bool to_device, CUstream stream) {
  if (RegionOf(address).kind != CUPTI_ACTIVITY_MEMORY_KIND_MANAGED) return CUDA_ERROR_INVALID_VALUE;
  for (const Region& region : Migrate(address, to_device))
    Submit(stream, MigrationWork(region, true));
  return CUDA_SUCCESS;
}

int SyncStream(CUstream stream, bool wait) {
  if (IsCapturing(stream)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  return Sync(CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE,
              Locked([&] { return ReadyNs(Resolve(stream)); }), wait, StreamId(stream),
              kNotApplicable);
}

int SyncEvent(CUevent event, bool wait) {
  return Sync(CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_EVENT_SYNCHRONIZE,
              Locked([&] { return event->time_ns; }), wait, kNotApplicable, event->id);
}

int SyncDevice() {
  const bool capturing = Locked([] {
    return std::ranges::count(streams, nullptr, &CUstream_st::capture) != std::ssize(streams);
  });
  Require(!capturing || RunningCallback() == CUPTI_CB_DOMAIN_INVALID,
          "a tool does not synchronise during a capture, which that would break");
  return Sync(CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE,
              Locked([] { return devices[CurrentDevice()].idle_ns; }), true, kNotApplicable,
              kNotApplicable);
}

void WaitForDevice() {
  SleepUntil(Locked([] { return devices[CurrentDevice()].idle_ns; }));
}

int CreateEvent(CUevent* event) {
  const std::lock_guard lock(mutex);
  *event = &events.emplace_back(CUevent_st{static_cast<uint32_t>(events.size() + 1)});
  return CUDA_SUCCESS;
}

int RecordEvent(CUevent event, CUstream stream) {
  const std::lock_guard lock(mutex);
  event->capture = Resolve(stream).capture;
  event->time_ns = std::max(ReadyNs(Resolve(stream)), Now());
  return CUDA_SUCCESS;
}

int WaitForEvent(CUstream stream, CUevent event) {
  Locked([&] {
    CUstream_st& waiting = Resolve(stream);
    if (event->capture != nullptr) waiting.capture = event->capture;
    waiting.idle_ns = std::max(waiting.idle_ns, event->time_ns);
  });
  return Sync(CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT, 0, false, StreamId(stream),
              event->id);
}

int ElapsedMs(float* ms, CUevent start, CUevent end) {
  const std::lock_guard lock(mutex);
  if (start->time_ns == 0 || end->time_ns == 0) return CUDA_ERROR_INVALID_HANDLE;
  if (std::max(start->time_ns, end->time_ns) > Now()) return CUDA_ERROR_NOT_READY;
  *ms = static_cast<float>(end->time_ns - start->time_ns) / 1e6F;
  return CUDA_SUCCESS;
}

int BeginCapture(CUstream stream) {
  if (stream == nullptr || IsCapturing(stream)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  const std::lock_guard lock(mutex);
  Resolve(stream).capture = &graphs.emplace_back();
  return CUDA_SUCCESS;
}

int EndCapture(CUstream stream, CUgraph* graph) {
  const std::lock_guard lock(mutex);
  *graph = std::exchange(Resolve(stream).capture, nullptr);
  if (*graph == nullptr) return CUDA_ERROR_ILLEGAL_STATE;
  for (CUstream_st& joined : streams) {
    if (joined.capture == *graph) joined.capture = nullptr;
  }
  return CUDA_SUCCESS;
}

bool IsCapturing(CUstream stream) {
  return Locked([&] { return Resolve(stream).capture != nullptr; });
}

int CreateGraph(CUgraph* graph) {
  *graph = Locked([] { return &graphs.emplace_back(); });
  return CUDA_SUCCESS;
}

int AddNode(CUgraphNode* node, CUgraph graph, Work work) {
  const std::lock_guard lock(mutex);
  graph->nodes.push_back(std::move(work));
  if (node != nullptr) *node = reinterpret_cast<CUgraphNode>(graph);
  return CUDA_SUCCESS;
}

int Instantiate(CUgraphExec* executable, CUgraph graph) {
  const std::lock_guard lock(mutex);
  const auto id = static_cast<uint32_t>(executables.size() + 1);
  *executable = &executables.emplace_back(CUgraphExec_st{id, graph->nodes});
  return CUDA_SUCCESS;
}

int LaunchGraph(CUgraphExec executable, CUstream stream) {
  Require(!counters::IsEnabled(CurrentDevice()), "no graph is launched under the range profiler");
  int64_t duration_ns = 0;
  for (const Work& node : executable->nodes) duration_ns += node.duration_ns;
  Slot slot = Schedule(stream, duration_ns);
  slot.graph = executable->id;
  slot.graph_node = uint64_t{executable->id} << 32;
  const bool whole = activity::IsEnabled(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
  if (whole) RecordWholeGraph(slot);
  for (const Work& node : executable->nodes) {
    node.apply();
    slot.end_ns = slot.start_ns + node.duration_ns;
    if (!whole) node.record(slot);
    slot.start_ns = slot.end_ns;
    ++slot.graph_node;
  }
  return CUDA_SUCCESS;
}

}  // namespace simgpu
