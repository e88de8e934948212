// One event on its way into a chunk. trace.proto says what each value means.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "proto/trace_wire.h"

namespace prof {

// One more than the largest value of wire::EventKind, with room to spare.
inline constexpr size_t kEventKindLimit = 32;

// The fields of a Shape message, built on the stack. Most events repeat a shape, so it is quick to
// build and compare, and encoded only once for each chunk.
class Shape {
 public:
  // Each field at most once.
  template <typename T>
  Shape& Set(uint32_t field, T value) {
    const auto number = static_cast<uint64_t>(value);
    if (number < kWide) [[likely]] {
      words_[size_++] = static_cast<uint32_t>(number) << kFieldBits | field;
    } else {
      words_[size_++] = kWide << kFieldBits | field;
      words_[size_++] = static_cast<uint32_t>(number);
      words_[size_++] = static_cast<uint32_t>(number >> 32);
    }
    return *this;
  }

  // For fields in which zero means "none".
  template <typename T>
  Shape& SetUnlessZero(uint32_t field, T value) {
    return value == T{} ? *this : Set(field, value);
  }

  // Equal for shapes whose fields were set alike.
  std::string_view identity() const {
    return {reinterpret_cast<const char*>(words_.data()), size_ * sizeof(uint32_t)};
  }

  // The message that an identity stands for.
  static std::string Encode(std::string_view identity);

 private:
  static constexpr size_t kMaxFields = 32;
  static constexpr uint32_t kFieldBits = 8;
  // In place of a value that is in the next two words.
  static constexpr uint32_t kWide = UINT32_MAX >> kFieldBits;

  // A field's number in the low bits, and its value above.
  std::array<uint32_t, 3 * kMaxFields> words_;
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
