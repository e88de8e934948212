#include "libprof/cupti/activity_buffers.h"

#include <algorithm>
#include <utility>

#include "libprof/cupti/record_walk.h"

namespace prof {
namespace {

// CUPTI's buffer callbacks carry no pointer of ours.
std::atomic<ActivityBuffers*> registered = nullptr;

}  // namespace

MaybeError ActivityBuffers::Register() {
  decoder_.ReadClocks();
  registered = this;
  // Otherwise CUPTI zeroes each buffer again, on the program's thread. Failure costs only time.
  uint8_t zeroed = 1;
  size_t size = sizeof(zeroed);
  api_.cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &zeroed);

  const CUptiResult result = api_.cuptiActivityRegisterCallbacks(OnRequested, OnCompleted);
  if (result == CUPTI_SUCCESS) return std::nullopt;
  return Error{Error::Code::kSystem, api_.Describe("cuptiActivityRegisterCallbacks", result)};
}

void ActivityBuffers::OnRequested(uint8_t** data, size_t* size, size_t* max_records) noexcept {
  ActivityBuffers& self = *registered;
  Buffer* buffer = self.pool_.Acquire(/*leave=*/self.pool_.capacity() / 8);
  if (buffer == nullptr) {
    // Refusing can crash CUPTI before 12.9. So the last eighth of the pool is scratch: what lands
    // there is counted, and the buffer is free again at once.
    buffer = self.pool_.Acquire(/*leave=*/0);
    if (buffer != nullptr) buffer->discard = true;
  }
  if (buffer != nullptr) ++self.lent_;
  *data = buffer == nullptr ? nullptr : reinterpret_cast<uint8_t*>(buffer->data);
  *size = buffer == nullptr ? 0 : kBufferBytes;
  *max_records = 0;
}

void ActivityBuffers::OnCompleted(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* data,
                                  size_t /*size*/, size_t valid_bytes) noexcept {
  ActivityBuffers& self = *registered;
  Buffer* buffer = self.pool_.Find(data);
  if (buffer == nullptr) return;
  buffer->used = std::min(valid_bytes, kBufferBytes);
  if (self.retired_) {
    self.pool_.Release(buffer, kBufferBytes);
  } else if (buffer->discard) {
    Losses& losses = self.logbook_.losses();
    WalkRecords(self.api_, *buffer, losses, [&](const CUpti_Activity& record) {
      if (const auto kind = EventKindOf(record)) losses.Add(*kind, wire::LossCause::kBufferFull);
    });
    self.pool_.Release(buffer, kBufferBytes);
  } else {
    self.filled_.Post(buffer);
  }
  --self.lent_;
}

void ActivityBuffers::CountDropped() {
  size_t dropped = 0;
  if (api_.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped) != CUPTI_SUCCESS) return;
  logbook_.losses().Add(wire::EventKind::kUnknown, wire::LossCause::kCuptiDropped, dropped);
}

void ActivityBuffers::Drain(ChunkWriter& writer) {
  filled_.Collect();
  bool clocks_read = false;
  while (Buffer* buffer = filled_.Take()) {
    if (retired_) {
      logbook_.losses().Add(wire::EventKind::kUnknown, wire::LossCause::kUnreadable);
    } else {
      if (cupti_gone_) decoder_.DistrustStrings();
      if (!std::exchange(clocks_read, true)) decoder_.ReadClocks();
      WalkRecords(api_, *buffer, logbook_.losses(),
                  [&](const CUpti_Activity& record) { decoder_.Decode(record, writer.chunk()); });
    }
    pool_.Release(buffer, kBufferBytes);
    writer.CutIfFull();
  }
}

}  // namespace prof
