#include "tools/analysis/rules/study.h"

#include <algorithm>

#include "tools/analysis/timeline/steady_state.h"
#include "tools/parallel/threads.h"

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
      ledger(limits),
      first_work(std::ranges::lower_bound(of.work, steady.start_ns, {}, &TraceEvent::start_ns) -
                 of.work.begin()),
      steady_ns(steady.duration_ns()) {
  InParallel([&] { ledger.BookLane(of, steady, timeline.trace.processes[of.process].calls); },
             [&] { AddUpWork(); });
  const Intervals unrecorded = Unrecorded(timeline.ProcessOf(of), of.device.value_or(0), steady);
  const int64_t hidden_ns = TotalNs(Subtract(unrecorded, of.busy));
  // The other kernels still kept the GPU busy.
  timeline.trace.recording.narrowed_by_kernel ? busy_ns += hidden_ns : steady_ns -= hidden_ns;
}

void StudiedLane::AddUpWork() {
  busy_ns = SharedNs(lane.busy, steady);
  computing = SteadyBusy([](const EventShape& shape) {
    return shape.is_kernel() || shape.kind == v1::EVENT_KIND_GRAPH;
  });
  for (const TraceEvent* event : work()) {
    steady_costs[event->shape] += {1, event->duration_ns()};
    if (event->shape->is_copy()) copies.push_back(event);
  }
}

Cost StudiedLane::SteadyCost(const ShapeTest& test) const { return SumOf(steady_costs, test); }

Study::Study(const Timeline& of, const Profiles& kernels, const Thresholds& thresholds)
    : timeline(of), profiles(kernels), limits(thresholds) {
  std::vector<std::pair<int64_t, const Lane*>> by_busy_ns;
  by_busy_ns.reserve(timeline.lanes.size());
  for (const Lane& lane : timeline.lanes) by_busy_ns.emplace_back(TotalNs(lane.busy), &lane);
  std::ranges::stable_sort(by_busy_ns, std::greater(), [](const auto& each) { return each.first; });
  std::vector<std::optional<StudiedLane>> studied(by_busy_ns.size());
  ForEachInParallel(studied.size(), [&](size_t i) {
    if (by_busy_ns[i].first >= by_busy_ns[0].first / kLeastBusyRatio)
      studied[i].emplace(timeline, *by_busy_ns[i].second, limits);
  });
  for (size_t i = 0; i < studied.size(); ++i) {
    std::span<const TraceEvent* const> unsteady = by_busy_ns[i].second->work;
    if (std::optional<StudiedLane>& lane = studied[i]) {
      unsteady = unsteady.first(lane->first_work);
      for (const auto& [shape, cost] : lane->steady_costs) whole_costs[shape] += cost;
      steady_ns = std::max(steady_ns, lane->steady_ns);
      lanes.push_back(std::move(*lane));
    }
    for (const TraceEvent* event : unsteady) whole_costs[event->shape] += {1, event->duration_ns()};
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
