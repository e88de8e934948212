// One event on its way into a chunk. trace.proto says what each value means.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <protozero/varint.hpp>
#include <string_view>

#include "proto/trace_wire.h"

namespace prof {

// One more than the largest value of wire::EventKind, with room to spare.
inline constexpr size_t kEventKindLimit = 32;

// An encoded Shape message, built on the stack. Its bytes are also its identity.
class Shape {
 public:
  // Each field at most once.
  template <typename T>
  Shape& Set(uint32_t field, T value) {
    char* out = bytes_.data() + size_;
    size_ += protozero::add_varint_to_buffer(out, field << 3);
    size_ += protozero::add_varint_to_buffer(bytes_.data() + size_, static_cast<uint64_t>(value));
    return *this;
  }

  // For fields in which zero means "none".
  template <typename T>
  Shape& SetUnlessZero(uint32_t field, T value) {
    return value == T{} ? *this : Set(field, value);
  }

  std::string_view bytes() const { return {bytes_.data(), size_}; }

 private:
  static constexpr size_t kMaxFields = 32;
  static constexpr size_t kMaxFieldBytes = 12;

  std::array<char, kMaxFields * kMaxFieldBytes> bytes_;
  size_t size_ = 0;
};

// What differs from event to event. Within a kind, an optional is always set or never.
struct Event {
  std::optional<int64_t> start_ns;
  std::optional<uint64_t> duration_ns;
  std::optional<uint64_t> bytes;
  uint64_t correlation_id = 0;
  uint64_t address = 0;
  uint64_t graph_node_id = 0;
  uint64_t cuda_event_id = 0;
  uint64_t range_id = 0;
  uint64_t payload = 0;
};

}  // namespace prof
