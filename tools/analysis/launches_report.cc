// For each kernel name: its launches, the time spent in their calls, and the wait until it started.
#include <algorithm>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "proto/symbols.h"
#include "tools/analysis/durations.h"
#include "tools/analysis/report.h"
#include "tools/trace/call_roles.h"
#include "tools/trace/labels.h"

namespace prof {
namespace {

// Grid, block, dynamic shared memory and stream.
Row ConfigurationOf(const v1::Shape& shape) {
  return {TextOrUnknown(GridText(shape)), TextOrUnknown(BlockText(shape)),
          shape.has_dynamic_shared_bytes() ? Cell(int64_t{shape.dynamic_shared_bytes()}) : Cell(),
          shape.has_stream() ? Cell(int64_t{shape.stream()}) : Cell()};
}

class LaunchesReport : public Report {
 public:
  void Add(const Batch& batch) override {
    if (batch.kind == v1::EVENT_KIND_API) AddCalls(batch);
    if (batch.kind != v1::EVENT_KIND_KERNEL && batch.kind != v1::EVENT_KIND_KERNEL_REQUEST) return;
    std::vector<std::pair<Kernel*, int64_t*>> targets;
    targets.reserve(batch.shapes.size());
    for (const v1::Shape& shape : batch.shapes) {
      const auto [symbol, added] = by_symbol_.try_emplace(KernelSymbol(batch, shape));
      if (added) symbol->second = &by_name_[Demangle(symbol->first)];
      targets.emplace_back(symbol->second, &symbol->second->configurations[ConfigurationOf(shape)]);
    }
    for (size_t i = 0; i < batch.size(); ++i) {
      const auto [kernel, configuration_count] = targets[batch.shape[i]];
      ++*configuration_count;
      kernel->launches.push_back(
          {{batch.process, batch.correlation_id.empty() ? 0 : batch.correlation_id[i]},
           batch.start_ns.empty() ? kNoStart : batch.start_ns[i]});
    }
  }

  Table Finish(const Recording& /*recording*/) override {
    Table table;
    table.columns = {{"name", "Kernel", Unit::kKernelName},
                     {"count", "Count", Unit::kCount},
                     {"launch_total_ns", "In calls", Unit::kNs},
                     {"launch_mean_ns", "Mean call", Unit::kNs, 4},
                     {"launch_median_ns", "", Unit::kNs},
                     {"queue_mean_ns", "Mean wait", Unit::kNs, 3},
                     {"queue_median_ns", "", Unit::kNs},
                     {"grid", "Grid", Unit::kText, 1},
                     {"block", "Block", Unit::kText, 2},
                     {"dynamic_shared_bytes", "Shared", Unit::kBytes, 5},
                     {"stream", "Stream", Unit::kId, 6},
                     {"configurations", "Variants", Unit::kCount, 7}};
    for (const auto& [name, kernel] : by_name_) {
      if (!kernel.launches.empty()) table.rows.push_back(RowOf(name, kernel));
    }
    std::ranges::stable_sort(table.rows, [](const Row& a, const Row& b) {
      return std::tie(a[2], a[1]) > std::tie(b[2], b[1]);
    });
    return table;
  }

 private:
  static constexpr int64_t kNoStart = INT64_MIN;

  // Process and correlation id.
  using CallId = std::pair<size_t, uint64_t>;
  struct Call {
    int64_t start_ns;
    int64_t duration_ns;
  };
  struct Kernel {
    // Each with the time at which it started on the GPU.
    std::vector<std::pair<CallId, int64_t>> launches;
    std::map<Row, int64_t> configurations;
  };

  // Not graph launches: one call's time does not belong to any one of its kernels.
  void AddCalls(const Batch& batch) {
    if (!batch.timed()) return;
    const std::vector<CallRole> roles = RolesOf(batch);
    for (size_t i = 0; i < batch.correlation_id.size(); ++i) {
      if (roles[batch.shape[i]] != CallRole::kKernelLaunch || batch.correlation_id[i] == 0)
        continue;
      calls_[{batch.process, batch.correlation_id[i]}] = {batch.start_ns[i], batch.duration_ns[i]};
    }
  }

  Row RowOf(const std::string& name, const Kernel& kernel) const {
    Durations in_call;
    Durations queued;
    for (const auto& [id, start_ns] : kernel.launches) {
      const auto found = calls_.find(id);
      if (found == calls_.end()) continue;
      const Call& call = found->second;
      in_call.AddTimed(call.duration_ns);
      if (start_ns != kNoStart)
        queued.AddTimed(std::max<int64_t>(0, start_ns - (call.start_ns + call.duration_ns)));
    }
    Row row = {name,
               static_cast<int64_t>(kernel.launches.size()),
               in_call.count() == 0 ? Cell() : Cell(in_call.total_ns()),
               in_call.MeanNs(),
               in_call.MedianNs(),
               queued.MeanNs(),
               queued.MedianNs()};
    const Row& commonest =
        std::ranges::max_element(kernel.configurations, {}, [](const auto& entry) {
          return entry.second;
        })->first;
    row.insert(row.end(), commonest.begin(), commonest.end());
    row.emplace_back(static_cast<int64_t>(kernel.configurations.size()));
    return row;
  }

  std::map<std::string, Kernel> by_name_;
  absl::flat_hash_map<std::string, Kernel*> by_symbol_;
  absl::flat_hash_map<CallId, Call> calls_;
};

}  // namespace

std::unique_ptr<Report> MakeLaunchesReport(const ReportOptions& /*options*/) {
  return std::make_unique<LaunchesReport>();
}

}  // namespace prof
