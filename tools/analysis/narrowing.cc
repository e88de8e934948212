#include "tools/analysis/narrowing.h"

#include <algorithm>

#include "proto/symbols.h"
#include "tools/trace/labels.h"
#include "tools/trace/range_owners.h"

namespace prof {
namespace {

template <typename Value>
std::vector<Value> Pick(const std::vector<Value>& column, const std::vector<size_t>& rows) {
  std::vector<Value> picked;
  for (size_t i = 0; i < rows.size() && !column.empty(); ++i) picked.push_back(column[rows[i]]);
  return picked;
}

bool Touches(const Intervals& intervals, int64_t start_ns, int64_t end_ns) {
  const auto next = std::ranges::upper_bound(intervals, start_ns, {}, &Interval::end_ns);
  return next != intervals.end() && next->start_ns <= std::max(start_ns, end_ns - 1);
}

bool NamesKernel(v1::EventKind kind) {
  return kind == v1::EVENT_KIND_KERNEL || kind == v1::EVENT_KIND_KERNEL_REQUEST ||
         kind == v1::EVENT_KIND_PROFILED_LAUNCH;
}

uint64_t CorrelationOf(const Batch& batch, size_t row) {
  return batch.correlation_id.empty() ? 0 : batch.correlation_id[row];
}

}  // namespace

Narrowing::Narrowing(Scope scope, std::vector<int64_t> origins, const Trace& whole)
    : scope_(std::move(scope)), origins_(std::move(origins)), kept_(origins_.size()) {
  for (size_t i = 0; i < whole.processes.size(); ++i) FindRanges(whole, i);
}

void Narrowing::FindRanges(const Trace& whole, size_t process) {
  const ProcessTrace& events = whole.processes[process];
  Kept& kept = kept_[process];
  const auto chosen = [&](const TraceEvent* range) {
    return range->shape->name == scope_.range || range->shape->group == scope_.range;
  };
  const auto own_clock = [&](const TraceEvent& event) {
    return Interval{event.start_ns + origins_[process], event.end_ns + origins_[process]};
  };
  const RangeOwners owners(whole, process);
  const auto in_time = [&](const TraceEvent& call) {
    return call.start_ns >= scope_.from_ns.value_or(INT64_MIN) &&
           call.start_ns < scope_.to_ns.value_or(INT64_MAX);
  };
  for (const TraceEvent& call : events.calls) {
    // Requests have no time of their own, so their calls decide for them.
    if (scope_.range ? std::ranges::any_of(owners.At(call.thread(), call.start_ns), chosen)
                     : in_time(call))
      kept.calls.insert(call.correlation_id);
  }
  if (!scope_.range) return;
  for (const TraceEvent& range : events.ranges) {
    if (chosen(&range)) kept.windows.push_back(own_clock(range));
  }
  any_range_ |= !kept.windows.empty();
  kept.windows = Union(kept.windows);
  std::map<const TraceEvent*, Interval> projected;
  for (const TraceEvent& work : events.gpu) {
    for (const TraceEvent* range : owners.Of(work)) {
      if (!chosen(range)) continue;
      Interval& span = projected.try_emplace(range, own_clock(work)).first->second;
      span.end_ns = std::max(span.end_ns, own_clock(work).end_ns);
    }
  }
  kept.on_gpu = kept.windows;
  for (const auto& [range, span] : projected) kept.on_gpu.push_back(span);
  kept.on_gpu = Union(kept.on_gpu);
}

bool Narrowing::KeepsShape(const Batch& batch, const v1::Shape& shape) const {
  if (!scope_.devices.empty() && shape.has_device() && !scope_.devices.contains(shape.device()))
    return false;
  return !scope_.kernel || !NamesKernel(batch.kind) ||
         scope_.kernel->Matches(Demangle(KernelSymbol(batch, shape)));
}

bool Narrowing::KeepsEvent(const Batch& batch, size_t row) const {
  const Kept& kept = kept_[batch.process];
  const uint64_t id = CorrelationOf(batch, row);
  if (batch.start_ns.empty()) {
    const bool by_call = scope_.range || scope_.from_ns || scope_.to_ns;
    return !by_call || kept.calls.contains(id);
  }
  const bool is_range =
      batch.kind == v1::EVENT_KIND_RANGE || batch.kind == v1::EVENT_KIND_OPEN_RANGE;
  // A range's stack comes just before it, and costs nothing to keep.
  if (batch.kind == v1::EVENT_KIND_STACK && id == 0) return true;
  const int64_t start_ns = batch.start_ns[row];
  // A range is context for all that it holds, so it stays if any of it is inside.
  const int64_t last_ns = !is_range && batch.kind != v1::EVENT_KIND_OS_CALL ? start_ns
                          : batch.timed() ? start_ns + batch.duration_ns[row]
                                          : INT64_MAX / 2;
  const int64_t origin_ns = origins_[batch.process];
  if (scope_.from_ns && last_ns - origin_ns < *scope_.from_ns) return false;
  if (scope_.to_ns && start_ns - origin_ns >= *scope_.to_ns) return false;
  if (!scope_.range) return true;
  const bool by_call = id != 0 && batch.kind != v1::EVENT_KIND_OVERHEAD &&
                       batch.kind != v1::EVENT_KIND_PROFILED_LAUNCH;
  return by_call ? kept.calls.contains(id) : Touches(kept.windows, start_ns, last_ns);
}

void Narrowing::Add(const Batch& batch, const BatchConsumer& consume) {
  // A running job may have added a process since the first reading.
  if (batch.process >= kept_.size()) return;
  if (batch.kind == v1::EVENT_KIND_COUNTER) {
    counters_.push_back({{batch.strings.begin(), batch.strings.end()}, batch});
    return;
  }
  Kept& kept = kept_[batch.process];
  std::vector<bool> shapes;
  for (const v1::Shape& shape : batch.shapes) shapes.push_back(KeepsShape(batch, shape));
  std::vector<size_t> rows;
  for (size_t i = 0; i < batch.size(); ++i) {
    if (shapes[batch.shape[i]] && KeepsEvent(batch, i)) {
      rows.push_back(i);
      if (batch.kind == v1::EVENT_KIND_PROFILED_LAUNCH)
        kept.profiled.insert(CorrelationOf(batch, i));
    } else if (IsGpuWork(batch.kind) && batch.timed()) {
      kept.left_out[batch.shapes[batch.shape[i]].device()].push_back(
          {batch.start_ns[i], batch.start_ns[i] + batch.duration_ns[i]});
    }
  }
  PassOn(batch, rows, consume);
}

void Narrowing::PassOn(const Batch& batch, const std::vector<size_t>& rows,
                       const BatchConsumer& consume) {
  if (rows.empty()) return;
  kept_[batch.process].counts[batch.kind] += rows.size();
  Batch part{batch.process, batch.kind, batch.strings};
  // Reports make a row for each shape, so those without events must go.
  std::vector<uint32_t> indices(batch.shapes.size(), UINT32_MAX);
  for (const size_t row : rows) {
    uint32_t& index = indices[batch.shape[row]];
    if (index == UINT32_MAX) {
      index = part.shapes.size();
      part.shapes.push_back(batch.shapes[batch.shape[row]]);
    }
    part.shape.push_back(index);
  }
  part.start_ns = Pick(batch.start_ns, rows);
  part.duration_ns = Pick(batch.duration_ns, rows);
  for (const auto column :
       {&Batch::correlation_id, &Batch::bytes, &Batch::address, &Batch::graph_node_id,
        &Batch::cuda_event_id, &Batch::range_id, &Batch::payload}) {
    part.*column = Pick(batch.*column, rows);
  }
  consume(part);
}

void Narrowing::Finish(Recording& recording, const BatchConsumer& consume) {
  for (Held& held : counters_) {
    held.batch.strings = held.strings;
    std::vector<size_t> rows;
    for (size_t i = 0; i < held.batch.size(); ++i) {
      if (kept_[held.batch.process].profiled.contains(CorrelationOf(held.batch, i)))
        rows.push_back(i);
    }
    PassOn(held.batch, rows, consume);
  }
  bool any_event = false;
  bool any_kernel = false;
  for (size_t i = 0; i < kept_.size(); ++i) {
    Process& process = recording.processes[i];
    Kept& kept = kept_[i];
    for (const auto& [kind, count] : kept.counts) any_kernel |= NamesKernel(kind);
    any_event |= !kept.counts.empty();
    process.event_counts = kept.counts;
    for (auto& [device, intervals] : kept.left_out) {
      if (scope_.range && process.extent_ns) {
        const Intervals outside =
            Subtract({{process.extent_ns->first, process.extent_ns->second}}, kept.on_gpu);
        intervals.insert(intervals.end(), outside.begin(), outside.end());
      }
      process.narrowed_away[device] = Union(std::move(intervals));
    }
  }
  const size_t notes = recording.notes.size();
  if (scope_.range && !any_range_) {
    recording.notes.push_back("no range is named '" + *scope_.range +
                              "'; `prof stats --report nvtx` lists them");
  } else if (!any_event || (!any_kernel && (scope_.kernel || !scope_.devices.empty()))) {
    recording.notes.emplace_back(any_event ? "no kernel is left after narrowing"
                                           : "no event is left after narrowing");
  }
  recording.narrowed_to_nothing = recording.notes.size() > notes;
  recording.narrowed_by_kernel = scope_.kernel && !scope_.range;
}

}  // namespace prof
