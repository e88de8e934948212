// Idle time by cause, and the longest single gaps.
#include <algorithm>
#include <map>

#include "tools/analysis/durations.h"
#include "tools/analysis/report.h"
#include "tools/analysis/timeline/lane_cells.h"

namespace prof {
namespace {

constexpr size_t kLongestGaps = 25;

// A cause, and the host's range or "".
using CauseAndRange = std::pair<Cause, std::string_view>;

struct Share {
  const Slice* example = nullptr;
  int64_t total_ns = 0;
};

std::map<CauseAndRange, Share> SharesOf(const Lane& lane, const Gap& gap) {
  std::map<CauseAndRange, Share> shares;
  for (const Slice& slice : lane.SlicesOf(gap)) {
    const bool in_range = slice.cause == Cause::kHost && slice.detail != nullptr;
    Share& share =
        shares[{slice.cause, in_range ? std::string_view(slice.detail->shape->group) : ""}];
    if (share.example == nullptr || slice.when.duration_ns() > share.example->when.duration_ns())
      share.example = &slice;
    share.total_ns += slice.when.duration_ns();
  }
  return shares;
}

}  // namespace

Table GapsReport(const Timeline& timeline, const ReportOptions& /*options*/) {
  std::map<CauseAndRange, DurationsRow> by_cause;
  for (const Lane& lane : timeline.lanes) {
    for (const Gap& gap : lane.gaps) {
      for (const auto& [key, share] : SharesOf(lane, gap)) {
        DurationsRow& row = by_cause[key];
        row.durations.AddTimed(share.total_ns);
        if (!row.before.empty()) continue;
        row.before = {Label(*share.example)};
        row.after = {CauseKey(key.first), TextOrUnknown(std::string(key.second))};
      }
    }
  }
  std::vector<DurationsRow> rows;
  rows.reserve(by_cause.size());
  for (auto& [key, row] : by_cause) rows.push_back(std::move(row));
  return DurationsTable({{"name", "Cause"}}, {{"cause"}, {"range"}}, std::move(rows));
}

Table LongestGapsReport(const Timeline& timeline, const ReportOptions& /*options*/) {
  std::vector<std::pair<const Lane*, const Gap*>> gaps;
  for (const Lane& lane : timeline.lanes) {
    for (const Gap& gap : lane.gaps) {
      const auto recorded = [](const Slice& slice) { return slice.cause != Cause::kUnrecorded; };
      if (std::ranges::any_of(lane.SlicesOf(gap), recorded)) gaps.emplace_back(&lane, &gap);
    }
  }
  const auto shown = gaps.begin() + static_cast<ptrdiff_t>(std::min(gaps.size(), kLongestGaps));
  std::ranges::partial_sort(gaps, shown, {}, [](const auto& each) {
    return std::tuple(-each.second->when.duration_ns(), each.second->when.start_ns, each.first);
  });
  gaps.erase(shown, gaps.end());
  Table table;
  table.columns = WithLaneColumns(timeline, {{"name", "Main cause"},
                                             {"start_ns", "Start", Unit::kTime},
                                             {"end_ns", "", Unit::kTime},
                                             {"duration_ns", "Length", Unit::kNs},
                                             {"cause_ns", "Of which", Unit::kNs, 2},
                                             {"call", "Call", Unit::kText, 3},
                                             {"after", "", Unit::kKernelName},
                                             {"before", "Ended by", Unit::kKernelName, 4}});
  for (const auto& [lane, gap] : gaps) {
    const auto shares = SharesOf(*lane, *gap);
    const Share main = std::ranges::max_element(shares, {}, [](const auto& each) {
                         return each.second.total_ns;
                       })->second;
    const TraceEvent* call = main.example->cause == Cause::kHost ? nullptr : main.example->detail;
    table.rows.push_back(WithLaneCells(
        timeline, *lane,
        {Label(*main.example), gap->when.start_ns, gap->when.end_ns, gap->when.duration_ns(),
         main.total_ns, call == nullptr ? Cell() : TextOrUnknown(call->shape->name),
         gap->before->shape->name, gap->after->shape->name}));
  }
  return table;
}

}  // namespace prof
