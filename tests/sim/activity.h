// CUPTI's activity buffers. Thread-safe.
#pragma once

#include <cupti.h>

#include <cstddef>
#include <cstdint>

namespace simgpu::activity {

void RegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                       CUpti_BuffersCallbackCompleteFunc complete);
void PromiseZeroedBuffers(bool zeroed);
void SetEnabled(CUpti_ActivityKind kind, bool enabled);
bool IsEnabled(CUpti_ActivityKind kind);
bool WasEverEnabled();
bool AnyEnabled();
void DisableAll();

// Whether a buffer callback is running on this thread.
bool InBufferCallback();

// Writes a record if its kind is enabled, cut or padded to the size that the real library expects.
// Until `finished_ns` it holds back its buffer, and a forced flush zeroes the start and end that
// lie at `times_offset`.
void AppendBytes(const void* record, size_t bytes, int64_t finished_ns, size_t times_offset);

template <typename Record>
void Append(const Record& record) {
  AppendBytes(&record, sizeof(record), 0, 0);
}

template <typename Record>
void AppendUnfinished(const Record& record, int64_t finished_ns) {
  AppendBytes(&record, sizeof(record), finished_ns, offsetof(Record, start));
}

// Returns false if no callbacks are registered.
bool Flush(bool forced);

// Reading resets it.
size_t TakeDroppedCount();

}  // namespace simgpu::activity
