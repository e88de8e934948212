#include "libprof/record/buffer_pool.h"

#include <cstdlib>
#include <cstring>

namespace prof {
namespace {

constexpr uint32_t kAcquisitionsPerDemand = 8;

uint64_t WithTop(uint64_t previous, uint32_t index) { return ((previous >> 32) + 1) << 32 | index; }

}  // namespace

BufferPool::BufferPool(size_t bytes, std::function<void()> on_demand)
    : on_demand_(std::move(on_demand)),
      buffers_(bytes / kBufferBytes),
      by_address_(2 * buffers_.size() + 1) {
  for (Buffer& buffer : buffers_) {
    // Its pages are not touched until it is used.
    buffer.data = static_cast<std::byte*>(std::calloc(1, kBufferBytes));
    if (buffer.data == nullptr) break;
    size_t slot = FirstSlotOf(buffer.data);
    while (by_address_[slot] != nullptr) slot = (slot + 1) % by_address_.size();
    by_address_[slot] = &buffer;
    PushFree(&buffer);
  }
}

BufferPool::~BufferPool() {
  for (const Buffer& buffer : buffers_) std::free(buffer.data);
}

Buffer* BufferPool::Acquire(size_t leave) {
  // Claiming a count first guarantees that the stack holds a buffer for us.
  size_t free = free_count_.load();
  do {
    if (free <= leave) return nullptr;
  } while (!free_count_.compare_exchange_weak(free, free - 1));

  uint64_t top = free_top_.load();
  Buffer* buffer = nullptr;
  do {
    buffer = &buffers_[static_cast<uint32_t>(top)];
  } while (!free_top_.compare_exchange_weak(top, WithTop(top, buffer->next_free)));

  if (++acquisitions_ % kAcquisitionsPerDemand == 0) on_demand_();
  return buffer;
}

void BufferPool::Release(Buffer* buffer, size_t dirty_bytes) {
  std::memset(buffer->data, 0, dirty_bytes);
  buffer->used = 0;
  buffer->next = nullptr;

  PushFree(buffer);
}

Buffer* BufferPool::Find(const void* data) {
  for (size_t slot = FirstSlotOf(data);; slot = (slot + 1) % by_address_.size()) {
    Buffer* buffer = by_address_[slot];
    if (buffer == nullptr || buffer->data == data) return buffer;
  }
}

size_t BufferPool::FirstSlotOf(const void* data) const {
  return reinterpret_cast<uintptr_t>(data) / kBufferBytes % by_address_.size();
}

void BufferPool::PushFree(Buffer* buffer) {
  const auto index = static_cast<uint32_t>(buffer - buffers_.data());
  uint64_t top = free_top_.load();
  do {
    buffer->next_free = static_cast<uint32_t>(top);
  } while (!free_top_.compare_exchange_weak(top, WithTop(top, index)));
  ++free_count_;
}

}  // namespace prof
