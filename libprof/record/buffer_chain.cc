#include "libprof/record/buffer_chain.h"

#include <utility>

namespace prof {

BufferChain::~BufferChain() {
  for (Buffer* buffer = head_; buffer != nullptr;) {
    Buffer* next = buffer->next;
    pool_.Release(buffer, buffer->used);
    buffer = next;
  }
}

bool BufferChain::Grow(size_t bytes) {
  if (bytes > kBufferBytes) return false;
  // A flood of host events must leave room for the GPU's.
  Buffer* buffer = pool_.Acquire(/*leave=*/pool_.capacity() / 4);
  if (buffer == nullptr) return false;
  (tail_ == nullptr ? head_ : tail_->next).store(buffer, std::memory_order_release);
  tail_ = buffer;
  written_ = 0;
  return true;
}

void BufferChain::Read(const std::function<void(std::span<const std::byte>)>& consume) {
  Buffer* last = head_.load(std::memory_order_acquire);
  if (last == nullptr) return;
  while (Buffer* next = last->next.load(std::memory_order_acquire)) last = next;
  while (true) {
    Buffer* head = head_;
    const size_t used = head->used.load(std::memory_order_acquire);
    const size_t from = std::exchange(read_, used);
    if (used > from) consume({head->data + from, used - from});
    if (head == last) return;
    head_ = head->next.load();
    read_ = 0;
    pool_.Release(head, used);
  }
}

}  // namespace prof
