#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "tools/trace/batch_builder.h"

namespace prof {

// Finds, for one process, the ranges that were written as open and never ended. Batches may come in
// any order.
class OpenRanges {
 public:
  void AddOpen(const Batch& open_ranges);
  void AddEnded(const Batch& ranges);

  void Flush(size_t process, const BatchConsumer& consume);

 private:
  struct Range {
    // Its `_ref` fields index `strings`.
    v1::Shape shape;
    std::vector<std::string> strings;
    EventRow row;
  };

  std::map<uint64_t, Range> open_;
  absl::flat_hash_set<uint64_t> ended_;
};

}  // namespace prof
