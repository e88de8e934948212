#include "tests/sim/activity.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "tests/sim/clock.h"
#include "tests/sim/faults.h"
#include "tests/sim/memory.h"
#include "tests/sim/real_cupti.h"

namespace simgpu::activity {
namespace {

constexpr uint32_t kFirstToSurviveRefusal = 27;
constexpr uint32_t kFirstWithPerThreadBuffers = 130000;

struct Lent {
  uint8_t* data = nullptr;
  size_t size = 0;
  size_t used = 0;
  int64_t finished_ns = 0;
  // Where a record's times lie, and when it finishes.
  std::vector<std::pair<size_t, int64_t>> unfinished;
};

struct State {
  std::mutex mutex;
  // Held while buffers are handed back, so that a flush also waits for other threads' deliveries.
  std::mutex delivery_mutex;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  bool zeroed = false;
  size_t dropped = 0;
  std::map<CUpti_ActivityKind, size_t> record_bytes;
  // By thread, or under 0 when shared.
  std::map<pid_t, Lent> filling;
  std::list<Lent> full;
  std::set<uint8_t*> held;
};

State& state = *new State();
std::array<std::atomic<bool>, CUPTI_ACTIVITY_KIND_COUNT> enabled_kinds{};
std::atomic<bool> ever_enabled = false;
thread_local bool in_callback = false;

bool Request(Lent& buffer) {
  size_t max_records = 0;
  in_callback = true;
  state.request(&buffer.data, &buffer.size, &max_records);
  in_callback = false;
  if (buffer.data == nullptr) {
    Require(RealCupti::Get().version >= kFirstToSurviveRefusal, "no buffer is refused before 12.9");
    return false;
  }
  Require(reinterpret_cast<uintptr_t>(buffer.data) % 8 == 0, "buffers are 8-byte aligned");
  Require(state.held.insert(buffer.data).second, "no buffer is lent twice at once");
  if (!state.zeroed) std::memset(buffer.data, 0, buffer.size);
  Require(buffer.data[0] == 0 && std::memcmp(buffer.data, buffer.data + 1, buffer.size - 1) == 0,
          "buffers said to be zeroed are");
  return true;
}

void Deliver(bool partial_too, bool forced) {
  const std::lock_guard delivering(state.delivery_mutex);
  std::unique_lock lock(state.mutex);
  const int64_t now_ns = Now();
  const auto ready = [&](const Lent& buffer) { return forced || buffer.finished_ns <= now_ns; };
  std::erase_if(state.filling, [&](auto& entry) {
    if (!partial_too || !ready(entry.second)) return false;
    state.full.push_back(entry.second);
    return true;
  });
  std::list<Lent> returning;
  for (auto buffer = state.full.begin(); buffer != state.full.end();) {
    const auto next = std::next(buffer);
    if (ready(*buffer)) returning.splice(returning.end(), state.full, buffer);
    buffer = next;
  }
  for (const Lent& buffer : returning) state.held.erase(buffer.data);
  lock.unlock();

  for (const Lent& buffer : returning) {
    for (const auto& [offset, finished_ns] : buffer.unfinished) {
      if (finished_ns > now_ns) std::memset(buffer.data + offset, 0, 2 * sizeof(uint64_t));
    }
    in_callback = true;
    state.complete(nullptr, 0, buffer.data, buffer.size, buffer.used);
    in_callback = false;
  }
}

}  // namespace

void RegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                       CUpti_BuffersCallbackCompleteFunc complete) {
  const std::lock_guard lock(state.mutex);
  state.request = request;
  state.complete = complete;
}

void PromiseZeroedBuffers(bool zeroed) {
  const std::lock_guard lock(state.mutex);
  state.zeroed = zeroed;
}

void SetEnabled(CUpti_ActivityKind kind, bool enabled) {
  const size_t bytes = RealCupti::Get().RecordBytes(kind);
  const std::lock_guard lock(state.mutex);
  Require(state.request != nullptr, "buffer callbacks are registered before any kind is enabled");
  state.record_bytes[kind] = bytes;
  ever_enabled = true;
  enabled_kinds.at(kind) = enabled;
}

bool IsEnabled(CUpti_ActivityKind kind) { return enabled_kinds.at(kind); }
bool WasEverEnabled() { return ever_enabled; }

bool AnyEnabled() {
  // Without managed memory, migrations record nothing.
  const bool idle_migrations =
      enabled_kinds[CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER] && !HasEverManaged();
  return std::ranges::count_if(enabled_kinds, [](const auto& on) { return on.load(); }) >
         (idle_migrations ? 1 : 0);
}

void DisableAll() {
  for (std::atomic<bool>& on : enabled_kinds) on = false;
}

bool InBufferCallback() { return in_callback; }

void AppendBytes(const void* record, size_t bytes, int64_t finished_ns, size_t times_offset) {
  const CUpti_ActivityKind kind = static_cast<const CUpti_Activity*>(record)->kind;
  if (!IsEnabled(kind)) return;
  thread_local const pid_t thread = gettid();
  const pid_t owner = RealCupti::Get().version >= kFirstWithPerThreadBuffers ? thread : 0;
  std::unique_lock lock(state.mutex);
  if (!IsEnabled(kind)) return;
  const size_t stride = state.record_bytes[kind];
  Lent& buffer = state.filling[owner];
  const bool was_full = buffer.data != nullptr && buffer.used + stride > buffer.size;
  if (was_full) state.full.push_back(std::exchange(buffer, {}));
  if (buffer.data == nullptr && !Request(buffer)) {
    state.filling.erase(owner);
    ++state.dropped;
  } else {
    std::memcpy(buffer.data + buffer.used, record, std::min(bytes, stride));
    if (finished_ns != 0) buffer.unfinished.emplace_back(buffer.used + times_offset, finished_ns);
    buffer.finished_ns = std::max(buffer.finished_ns, finished_ns);
    buffer.used += stride;
  }
  lock.unlock();
  if (was_full) Deliver(/*partial_too=*/false, /*forced=*/false);
}

bool Flush(bool forced) {
  if (const std::lock_guard lock(state.mutex); state.complete == nullptr) return false;
  Deliver(/*partial_too=*/true, forced);
  return true;
}

size_t TakeDroppedCount() {
  const std::lock_guard lock(state.mutex);
  return std::exchange(state.dropped, 0);
}

}  // namespace simgpu::activity
