// Allocations by kind of memory, and by the range that made them.
#include <algorithm>
#include <array>
#include <map>

#include "tools/analysis/durations.h"
#include "tools/analysis/report.h"
#include "tools/analysis/timeline/lane_cells.h"
#include "tools/trace/labels.h"

namespace prof {
namespace {

struct Usage {
  int64_t count = 0;
  int64_t bytes = 0;
  int64_t live_count = 0;
  int64_t live_bytes = 0;
  int64_t peak_bytes = 0;
  int64_t peak_ns = 0;
};

// "kind" or "range", its name, and the device.
using UsageKey = std::tuple<std::string, std::string, std::optional<uint32_t>>;

std::string RangeNameOf(const RangeOwners& owners, const TraceEvent& allocation) {
  const std::vector<const TraceEvent*> ranges = owners.Of(allocation);
  const auto own = std::ranges::find_if(
      ranges, [](const TraceEvent* range) { return !range->shape->is_operator; });
  if (ranges.empty()) return "(outside any range)";
  return (own == ranges.end() ? ranges.back() : *own)->shape->group;
}

std::map<UsageKey, Usage> UsageOf(const ProcessTrace& process, const RangeOwners& owners) {
  struct Block {
    int64_t bytes;
    std::vector<Usage*> usages;
  };
  std::map<UsageKey, Usage> usages;
  std::multimap<uint64_t, Block> live;
  for (size_t i = 0; i < process.memory.size(); ++i) {
    const TraceEvent& event = process.memory[i];
    const v1::Shape& fields = event.shape->fields;
    if (event.shape->kind == v1::EVENT_KIND_FREE) {
      // It may have been allocated before the recording began.
      const auto block = live.find(process.addresses[i]);
      if (block == live.end()) continue;
      for (Usage* usage : block->second.usages) {
        --usage->live_count;
        usage->live_bytes = std::max<int64_t>(0, usage->live_bytes - block->second.bytes);
      }
      live.erase(block);
      continue;
    }
    const auto device = fields.has_device() ? std::optional(fields.device()) : std::nullopt;
    Block block{SaturatingSum(0, event.bytes), {&usages[{"kind", Label(fields.memory()), device}]}};
    if (!process.ranges.empty())
      block.usages.push_back(&usages[{"range", RangeNameOf(owners, event), device}]);
    for (Usage* usage : block.usages) {
      ++usage->count;
      ++usage->live_count;
      usage->bytes = SaturatingSum(usage->bytes, event.bytes);
      usage->live_bytes = SaturatingSum(usage->live_bytes, event.bytes);
      if (usage->live_bytes > usage->peak_bytes) usage->peak_ns = event.start_ns;
      usage->peak_bytes = std::max(usage->peak_bytes, usage->live_bytes);
    }
    live.emplace(process.addresses[i], std::move(block));
  }
  return usages;
}

}  // namespace

Table MemoryReport(const Timeline& timeline, const ReportOptions& /*options*/) {
  Table table;
  table.columns = WithLaneColumns(timeline, {{"by", "By", Unit::kWholeText},
                                             {"name", "Name"},
                                             {"count", "Count", Unit::kCount, 2},
                                             {"bytes", "Allocated", Unit::kBytes, 3},
                                             {"peak_bytes", "Peak", Unit::kBytes},
                                             {"peak_ns", "Peak at", Unit::kTime, 4},
                                             {"live_bytes", "Never freed", Unit::kBytes},
                                             {"live_count", "Blocks", Unit::kCount, 5}});
  for (size_t i = 0; i < timeline.trace.processes.size(); ++i) {
    for (const auto& [key, usage] : UsageOf(timeline.trace.processes[i], timeline.owners[i])) {
      const auto& [by, name, device] = key;
      table.rows.push_back(WithProcessCells(timeline.trace.recording.processes[i], device,
                                            {by, name, usage.count, usage.bytes, usage.peak_bytes,
                                             usage.peak_ns, usage.live_bytes, usage.live_count}));
    }
  }
  std::ranges::stable_sort(table.rows, [](const Row& a, const Row& b) {
    return std::tie(a[0], b[4]) < std::tie(b[0], a[4]);
  });
  return table;
}

}  // namespace prof
