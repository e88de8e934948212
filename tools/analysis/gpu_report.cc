// How much of the time each process kept each device busy.
#include <algorithm>
#include <map>
#include <optional>

#include "tools/analysis/report.h"

namespace prof {
namespace {

using Intervals = std::vector<std::pair<int64_t, int64_t>>;

struct Use {
  int64_t busy_ns = 0;
  int64_t span_ns = 0;
};

Use Measure(Intervals& intervals) {
  std::ranges::sort(intervals);
  int64_t busy_ns = 0;
  int64_t covered_ns = intervals.front().first;
  for (const auto& [start_ns, end_ns] : intervals) {
    busy_ns += std::max<int64_t>(0, end_ns - std::max(start_ns, covered_ns));
    covered_ns = std::max(covered_ns, end_ns);
  }
  return {busy_ns, covered_ns - intervals.front().first};
}

// The part of the span that lies in a pause, or between the end of one window and the next.
int64_t UnrecordedNs(const Process& process, int64_t first_ns, int64_t last_ns) {
  const auto overlap = [&](int64_t from_ns, int64_t to_ns) {
    return std::max<int64_t>(
        0, std::clamp(to_ns, first_ns, last_ns) - std::clamp(from_ns, first_ns, last_ns));
  };
  int64_t total_ns = 0;
  std::optional<int64_t> closed_ns;
  for (const auto& [key, interval] : process.intervals) {
    const int64_t end_ns = interval.has_end_ns() ? interval.end_ns() : INT64_MAX;
    if (interval.kind() == v1::INTERVAL_KIND_PAUSE)
      total_ns += overlap(interval.start_ns(), end_ns);
    if (interval.kind() != v1::INTERVAL_KIND_WINDOW) continue;
    if (closed_ns) total_ns += overlap(*closed_ns, interval.start_ns());
    closed_ns = end_ns;
  }
  return total_ns;
}

class GpuReport : public Report {
 public:
  void Add(const Batch& batch) override {
    if (!IsGpuWork(batch.kind) || !batch.timed()) return;
    std::vector<Intervals*> devices;
    devices.reserve(batch.shapes.size());
    for (const v1::Shape& shape : batch.shapes) {
      const auto device = shape.has_device() ? std::optional(shape.device()) : std::nullopt;
      devices.push_back(&work_[{batch.process, device}]);
    }
    for (size_t i = 0; i < batch.size(); ++i) {
      devices[batch.shape[i]]->emplace_back(batch.start_ns[i],
                                            batch.start_ns[i] + batch.duration_ns[i]);
    }
  }

  Table Finish(const Recording& recording) override {
    Table table;
    table.columns = {{"pid", "PID", Unit::kId},
                     {"device", "Device", Unit::kId},
                     {"name", "GPU", Unit::kText, 1},
                     {"busy_ns", "Busy", Unit::kNs},
                     {"span_ns", "Span", Unit::kNs},
                     {"idle_ns", "Idle", Unit::kNs, 2},
                     {"busy_percent", "Busy share", Unit::kPercent},
                     {"events", "Events", Unit::kCount, 3},
                     {"host", "", Unit::kText}};
    for (auto& [key, intervals] : work_) {
      if (intervals.empty()) continue;
      table.rows.push_back(RowOf(recording.processes[key.first], key.second, intervals));
    }
    std::ranges::sort(table.rows);
    return table;
  }

 private:
  static Row RowOf(const Process& process, std::optional<uint32_t> device, Intervals& intervals) {
    const auto [busy_ns, span_ns] = Measure(intervals);
    const int64_t first_ns = intervals.front().first;
    const int64_t recorded_ns =
        std::max(busy_ns, span_ns - UnrecordedNs(process, first_ns, first_ns + span_ns));
    const auto known = device ? process.devices.find(*device) : process.devices.end();
    // Work whose records were lost would pass for idle time.
    const bool knows_idle = process.launches_without_records == 0;
    return {process.identity.has_pid() ? Cell(int64_t{process.identity.pid()}) : Cell(),
            device ? Cell(int64_t{*device}) : Cell(),
            known == process.devices.end() ? Cell() : TextOrUnknown(known->second.name()),
            busy_ns,
            span_ns,
            knows_idle ? Cell(recorded_ns - busy_ns) : Cell(),
            knows_idle && recorded_ns > 0
                ? Cell(100 * static_cast<double>(busy_ns) / static_cast<double>(recorded_ns))
                : Cell(),
            static_cast<int64_t>(intervals.size()),
            TextOrUnknown(process.identity.host())};
  }

  std::map<std::pair<size_t, std::optional<uint32_t>>, Intervals> work_;
};

}  // namespace

std::unique_ptr<Report> MakeGpuReport(const ReportOptions& /*options*/) {
  return std::make_unique<GpuReport>();
}

}  // namespace prof
