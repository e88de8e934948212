#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include "tools/trace/batch.h"

namespace simgpu {

struct Replayed {
  // Correlation id, and whether it is the call itself.
  std::pair<uint64_t, bool> order;
  int64_t end_ns;
  // Writes the record to CUPTI's buffer, with its times moved by `shift_ns`.
  std::function<void(int64_t shift_ns)> append;
};

// The CUPTI record behind an event, if it has one.
std::optional<Replayed> ToRecord(const prof::Batch& batch, size_t event);

}  // namespace simgpu
