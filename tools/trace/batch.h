#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "proto/trace.pb.h"

namespace prof {

// Events of one kind from one process, as columns, in no particular order. A column is empty, or
// has one value for each event; trace.proto says what each means, and what its absence does.
//
// Importers guarantee that every index and `_ref` is in range, and that times are plausible.
struct Batch {
  size_t size() const { return shape.size(); }
  bool timed() const { return !start_ns.empty() && !duration_ns.empty(); }

  // Empty if the shape has none.
  std::string NameOf(const v1::Shape& of) const {
    return of.has_name_ref() ? strings[of.name_ref()] : "";
  }

  // Index into Recording::processes.
  size_t process = 0;
  v1::EventKind kind = v1::EVENT_KIND_UNKNOWN;
  // Shared with other batches, and valid only while this one is being consumed.
  std::span<const std::string> strings;
  std::vector<v1::Shape> shapes;

  std::vector<uint32_t> shape;
  std::vector<int64_t> start_ns;
  std::vector<int64_t> duration_ns;
  std::vector<uint64_t> correlation_id;
  std::vector<uint64_t> bytes;
  std::vector<uint64_t> address;
  std::vector<uint64_t> graph_node_id;
  std::vector<uint64_t> cuda_event_id;
  std::vector<uint64_t> range_id;
  std::vector<uint64_t> payload;
};

inline bool IsGpuWork(v1::EventKind kind) {
  return kind == v1::EVENT_KIND_KERNEL || kind == v1::EVENT_KIND_MEMCPY ||
         kind == v1::EVENT_KIND_MEMSET || kind == v1::EVENT_KIND_GRAPH;
}

// OPEN_RANGE batches hold only the ranges that never ended.
using BatchConsumer = std::function<void(const Batch&)>;

// Shape's `_ref` fields.
std::span<const google::protobuf::FieldDescriptor* const> RefFields();

}  // namespace prof
