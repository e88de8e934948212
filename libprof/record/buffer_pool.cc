#include "libprof/record/buffer_pool.h"

#include <sys/mman.h>

#include <cstring>

namespace prof {
namespace {

constexpr uint32_t kAcquisitionsPerDemand = 8;

uint64_t WithTop(uint64_t previous, uint32_t index) { return ((previous >> 32) + 1) << 32 | index; }

}  // namespace

std::unique_ptr<BufferPool> BufferPool::Create(size_t bytes, std::function<void()> on_demand) {
  const size_t count = bytes / kBufferBytes;
  void* memory = mmap(nullptr, count * kBufferBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  return std::unique_ptr<BufferPool>(
      new BufferPool(static_cast<std::byte*>(memory), count, std::move(on_demand)));
}

BufferPool::BufferPool(std::byte* memory, size_t count, std::function<void()> on_demand)
    : memory_(memory), on_demand_(std::move(on_demand)), buffers_(count) {
  for (size_t i = count; i-- > 0;) {
    buffers_[i].data = memory + i * kBufferBytes;
    PushFree(&buffers_[i]);
  }
}

BufferPool::~BufferPool() { munmap(memory_, capacity() * kBufferBytes); }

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
  buffer->discard = false;
  PushFree(buffer);
}

Buffer* BufferPool::Find(const void* data) {
  const uintptr_t offset = reinterpret_cast<uintptr_t>(data) - reinterpret_cast<uintptr_t>(memory_);
  const size_t index = offset / kBufferBytes;
  return index < capacity() && offset % kBufferBytes == 0 ? &buffers_[index] : nullptr;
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
