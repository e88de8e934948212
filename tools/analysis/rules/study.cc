#include "tools/analysis/rules/study.h"

#include <algorithm>

#include "tools/analysis/timeline/steady_state.h"

namespace prof {
namespace {

// A launcher or a data worker that barely touches a GPU is not an idle rank.
constexpr int64_t kLeastBusyRatio = 50;

Cost SumOf(const absl::flat_hash_map<const EventShape*, Cost>& costs, const ShapeTest& test) {
  Cost sum;
  for (const auto& [shape, cost] : costs) {
    if (test(*shape)) sum += cost;
  }
  return sum;
}

}  // namespace

Cost& Cost::operator+=(const Cost& other) {
  count += other.count;
  total_ns = SaturatingSum(total_ns, other.total_ns);
  return *this;
}

StudiedLane::StudiedLane(const Timeline& timeline, const Lane& of, const Thresholds& limits)
    : lane(of),
      steady{SteadyStartNs(timeline, of), of.span.end_ns},
      ledger(of, steady, timeline.trace.processes[of.process].calls, limits),
      first_work(std::ranges::lower_bound(of.work, steady.start_ns, {}, &TraceEvent::start_ns) -
                 of.work.begin()),
      steady_ns(steady.duration_ns()),
      busy_ns(TotalNs(Intersect(of.busy, {steady}))),
      computing(SteadyBusy([](const EventShape& shape) {
        return shape.is_kernel() || shape.kind == v1::EVENT_KIND_GRAPH;
      })) {
  const Intervals unrecorded = Unrecorded(timeline.ProcessOf(of), of.device.value_or(0), steady);
  const int64_t hidden_ns = TotalNs(Subtract(unrecorded, of.busy));
  // The other kernels still kept the GPU busy.
  timeline.trace.recording.narrowed_by_kernel ? busy_ns += hidden_ns : steady_ns -= hidden_ns;
  for (const TraceEvent* event : work()) steady_costs[event->shape] += {1, event->duration_ns()};
}

Cost StudiedLane::SteadyCost(const ShapeTest& test) const { return SumOf(steady_costs, test); }

Study::Study(const Timeline& of, const Profiles& kernels, const Thresholds& thresholds)
    : timeline(of), profiles(kernels), limits(thresholds) {
  std::vector<std::pair<int64_t, const Lane*>> by_busy_ns;
  for (const Lane& lane : timeline.lanes) {
    by_busy_ns.emplace_back(TotalNs(lane.busy), &lane);
    for (const TraceEvent* event : lane.work)
      whole_costs[event->shape] += {1, event->duration_ns()};
  }
  std::ranges::stable_sort(by_busy_ns, std::greater(), [](const auto& each) { return each.first; });
  for (const auto& [busy_ns, lane] : by_busy_ns) {
    if (busy_ns < by_busy_ns[0].first / kLeastBusyRatio) break;
    steady_ns = std::max(steady_ns, lanes.emplace_back(timeline, *lane, limits).steady_ns);
  }
  if (!lanes.empty()) return;
  double total_ns = 0;
  for (const KernelProfile& kernel : profiles.kernels) total_ns += CostNs(kernel);
  steady_ns = WholeNs(total_ns);
}

Cost Study::WholeCost(const ShapeTest& test) const { return SumOf(whole_costs, test); }

std::pair<const StudiedLane*, int64_t> Study::Worst(
    const std::function<int64_t(const StudiedLane&)>& measure_ns) const {
  std::pair<const StudiedLane*, int64_t> worst(&lanes.front(), INT64_MIN);
  for (const StudiedLane& lane : lanes) {
    const int64_t time_ns = std::min(measure_ns(lane), lane.steady_ns);
    if (time_ns > worst.second) worst = {&lane, time_ns};
  }
  return worst;
}

bool Study::Notices(int64_t time_ns) const {
  return time_ns > 0 && PercentOf(time_ns, steady_ns) >= limits.notice_percent;
}

}  // namespace prof
