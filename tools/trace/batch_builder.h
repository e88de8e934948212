#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "tools/trace/batch.h"

namespace prof {

// One row of a Batch. Within a batch, an optional is always set or never.
struct EventRow {
  std::optional<int64_t> start_ns;
  std::optional<int64_t> duration_ns;
  std::optional<uint64_t> bytes;
  uint64_t correlation_id = 0;
  uint64_t address = 0;
  uint64_t graph_node_id = 0;
  uint64_t cuda_event_id = 0;
  uint64_t payload = 0;
};

// Makes batches out of events that come one at a time.
class BatchBuilder {
 public:
  BatchBuilder(size_t process, v1::EventKind kind);

  // The value of a `_ref` field. It holds until Flush().
  uint32_t Ref(const std::string& text);

  // It holds until Flush() too.
  uint32_t IndexOf(const v1::Shape& shape);

  void Add(uint32_t shape, const EventRow& row);
  void Add(const v1::Shape& shape, const EventRow& row) { Add(IndexOf(shape), row); }

  size_t size() const { return batch_.size(); }

  // Passes on what was added, if anything, and starts afresh.
  void Flush(const BatchConsumer& consume);

 private:
  Batch batch_;
  std::vector<std::string> strings_;
  absl::flat_hash_map<std::string, uint32_t> string_indices_;
  absl::flat_hash_map<std::string, uint32_t> shape_indices_;
};

}  // namespace prof
