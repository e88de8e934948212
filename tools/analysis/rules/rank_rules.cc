// The rules about collectives.
#include <algorithm>

#include "tools/analysis/rules/phrases.h"
#include "tools/analysis/rules/rules.h"

namespace prof {

namespace {

bool Communicates(const StudiedLane& lane) {
  return lane.SteadyCost(&EventShape::is_nccl).count > 0;
}

std::vector<Communication> RanksOf(const Study& study) {
  std::vector<Communication> ranks;
  for (const StudiedLane& lane : study.lanes) {
    if (Communicates(lane)) ranks.emplace_back(lane.lane, lane.steady);
  }
  return ranks;
}

}  // namespace

void ExposedCommunication(const Study& study, Ruling& ruling) {
  if (std::ranges::none_of(study.lanes, Communicates)) return;
  const auto [lane, exposed_ns] = study.Worst(
      [](const StudiedLane& each) { return Communication(each.lane, each.steady).exposed_ns(); });
  const Communication split(lane->lane, lane->steady);
  // A benchmark of collectives has nothing to hide them behind.
  if (!study.Notices(exposed_ns) || split.compute_ns == 0) return;
  const TraceEvent* longest = nullptr;
  for (const TraceEvent* event : lane->work()) {
    if (event->shape->is_nccl &&
        (longest == nullptr || event->duration_ns() > longest->duration_ns()))
      longest = event;
  }
  Finding finding{
      .summary = absl::StrCat(
          "NCCL takes ", Span(split.communication_ns), " on ", LaneName(study.timeline, lane->lane),
          split.overlap_ns == 0 ? ", and never overlaps compute."
                                : ", and compute hides only " +
                                      Share(split.overlap_ns, split.communication_ns) + " of it."),
      .evidence = {absl::StrCat(Counted(split.collectives, "collective"), " leave ",
                                Span(exposed_ns), " exposed, beside ", Span(split.compute_ns),
                                " of compute")},
      .fix =
          "Start collectives early and wait for them late (async_op=True, gradient buckets, "
          "prefetching), or send fewer bytes. A collective's time includes waiting for other "
          "ranks.",
      .gain_ns = exposed_ns};
  // No overlap hides the wait for a rank that is always late.
  const auto straggler = FindStraggler(RanksOf(study), study.limits.straggler_percent);
  if (straggler && PercentOf(straggler->wait_ns, study.steady_ns) >= study.limits.warning_percent) {
    finding.gain_ns = std::max<int64_t>(0, exposed_ns - straggler->wait_ns);
    finding.evidence.push_back(Span(straggler->wait_ns) + " of it is waiting for a straggler");
  }
  if (longest != nullptr) {
    finding.evidence.push_back(absl::StrCat("The longest is ", QuotedKernel(longest->shape->name),
                                            ", ", Span(longest->duration_ns()), " at ",
                                            Moment(longest->start_ns)));
    finding.focus = longest->interval();
    finding.culprit = longest;
  }
  ruling.findings.push_back(std::move(finding));
}

void StragglerRank(const Study& study, Ruling& ruling) {
  const std::vector<Communication> ranks = RanksOf(study);
  if (ranks.size() == 1)
    ruling.lacks = "needs two ranks or more: give prof all of the job's traces";
  const std::optional<Straggler> straggler = FindStraggler(ranks, study.limits.straggler_percent);
  if (!straggler || !study.Notices(straggler->wait_ns)) return;
  Finding finding{
      .summary =
          absl::StrCat("The other ranks wait ", Span(straggler->wait_ns), " in collectives for ",
                       LaneName(study.timeline, *straggler->lane), "."),
      .fix =
          "Find what that rank does that the others do not: more or longer samples, logging, "
          "checkpoints, or a slower GPU. `prof diff` compares its trace with another rank's.",
      .gain_ns = std::min(straggler->wait_ns, study.steady_ns),
      .focus = straggler->lane->span};
  for (const Communication& rank : ranks) {
    if (rank.lane != straggler->lane && finding.evidence.size() >= 3) continue;
    finding.evidence.push_back(absl::StrCat(LaneName(study.timeline, *rank.lane), " computes for ",
                                            Span(rank.compute_ns), ", and is in ",
                                            Counted(rank.collectives, "collective"), " for ",
                                            Span(rank.communication_ns)));
  }
  ruling.findings.push_back(std::move(finding));
}

}  // namespace prof
