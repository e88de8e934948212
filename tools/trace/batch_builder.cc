#include "tools/trace/batch_builder.h"

namespace prof {
namespace {

// The column stays empty until it has a value other than zero.
void AppendIfUsed(std::vector<uint64_t>& column, size_t row, uint64_t value) {
  if (value == 0 && column.empty()) return;
  column.resize(row);
  column.push_back(value);
}

}  // namespace

BatchBuilder::BatchBuilder(size_t process, v1::EventKind kind) {
  batch_.process = process;
  batch_.kind = kind;
}

uint32_t BatchBuilder::Ref(const std::string& text) {
  const auto [entry, added] = string_indices_.try_emplace(text, strings_.size());
  if (added) strings_.push_back(text);
  return entry->second;
}

uint32_t BatchBuilder::IndexOf(const v1::Shape& shape) {
  const auto [entry, added] =
      shape_indices_.try_emplace(shape.SerializeAsString(), batch_.shapes.size());
  if (added) batch_.shapes.push_back(shape);
  return entry->second;
}

void BatchBuilder::Add(uint32_t shape, const EventRow& row) {
  const size_t index = batch_.size();
  batch_.shape.push_back(shape);
  if (row.start_ns) batch_.start_ns.push_back(*row.start_ns);
  if (row.duration_ns) batch_.duration_ns.push_back(*row.duration_ns);
  if (row.bytes) batch_.bytes.push_back(*row.bytes);
  AppendIfUsed(batch_.correlation_id, index, row.correlation_id);
  AppendIfUsed(batch_.address, index, row.address);
  AppendIfUsed(batch_.graph_node_id, index, row.graph_node_id);
  AppendIfUsed(batch_.cuda_event_id, index, row.cuda_event_id);
  AppendIfUsed(batch_.payload, index, row.payload);
}

void BatchBuilder::Flush(const BatchConsumer& consume) {
  if (size() == 0) return;
  // A size that only some rows gave is unknown for all.
  if (batch_.bytes.size() != size()) batch_.bytes.clear();
  batch_.strings = strings_;
  consume(batch_);
  *this = BatchBuilder(batch_.process, batch_.kind);
}

}  // namespace prof
