#include "tools/analysis/rules/idle_ledger.h"

#include <algorithm>

namespace prof {
namespace {

// Whether the call returns only when the work queued before it is done.
bool Drains(const TraceEvent& call) {
  const CallRole role = call.shape->role;
  if (IsWait(role)) return true;
  if (!IsCopy(role) || call.link == nullptr) return role == CallRole::kBlockingCopy;
  const EventShape& copy = *call.link->shape;
  return copy.crosses_bus() && (role == CallRole::kBlockingCopy ||
                                (copy.is_pageable() && call.link->start_ns < call.end_ns));
}

// How long it waited for earlier work: the lead over the GPU that the host gave up.
int64_t LeadLostNs(const TraceEvent& call, const Intervals& busy) {
  const bool copies = IsCopy(call.shape->role) && call.link != nullptr;
  const Interval waiting{call.start_ns,
                         copies ? std::max(call.start_ns, call.link->start_ns) : call.end_ns};
  return SharedNs(busy, waiting);
}

// A range of the user's that ends before the next launch is host work of its own, and no part of
// launching, so less of it will do.
bool Starves(const Gap& gap, const Thresholds& limits) {
  constexpr double kWeightOfOwnWork = 5;
  double host_ns = 0;
  for (const Slice& slice : gap.slices) {
    if (slice.cause != Cause::kHost) continue;
    const bool own_work = slice.detail != nullptr && !slice.detail->shape->is_operator &&
                          slice.detail->end_ns <= gap.when.end_ns;
    host_ns += static_cast<double>(slice.when.duration_ns()) * (own_work ? kWeightOfOwnWork : 1);
  }
  return host_ns >= limits.long_gap_ns;
}

void Enter(Account::Entry& entry, const Gap& gap, const Slice& slice) {
  entry.total_ns += slice.when.duration_ns();
  entry.gaps += std::exchange(entry.last_gap, &gap) == &gap ? 0 : 1;
  entry.details += std::exchange(entry.last_detail, slice.detail) == slice.detail ? 0 : 1;
  if (slice.when.duration_ns() <= entry.longest.when.duration_ns()) return;
  entry.longest = slice;
  entry.longest_gap = &gap;
}

}  // namespace

void IdleLedger::BookLane(const Lane& lane, Interval steady, const std::vector<TraceEvent>& calls) {
  for (const TraceEvent* event : lane.work) {
    if (event->start_ns >= steady.start_ns && event->shape->crosses_bus() && event->bytes != 0 &&
        static_cast<double>(event->bytes) < limits_.small_transfer_bytes)
      small_copies_.push_back(event);
  }
  std::vector<const TraceEvent*> drains;
  std::vector<Interval> blocked;
  for (const TraceEvent& call : calls) {
    if (call.end_ns <= steady.start_ns || call.start_ns >= steady.end_ns || !Drains(call)) continue;
    drains.push_back(&call);
    blocked.push_back(call.interval());
  }
  syncs_ = std::ssize(drains);
  blocked_ns_ = SharedNs(Union(std::move(blocked)), steady);

  // Without the sync the host would have been that far ahead, and so much idle time after it
  // hidden.
  const TraceEvent* drain = nullptr;
  int64_t lead_ns = 0;
  auto next = drains.begin();
  for (const Gap& gap : lane.gaps) {
    if (gap.when.end_ns <= steady.start_ns) continue;
    const bool long_gap = Starves(gap, limits_);
    for (Slice slice : gap.slices) {
      slice.when.start_ns = std::clamp(steady.start_ns, slice.when.start_ns, slice.when.end_ns);
      for (; next != drains.end() && (*next)->start_ns <= slice.when.start_ns; ++next) {
        const int64_t lost_ns = LeadLostNs(**next, lane.busy);
        if (lost_ns >= lead_ns) std::tie(drain, lead_ns) = std::pair(*next, lost_ns);
      }
      const Owner owner = OwnerOf(gap, slice, long_gap);
      const int64_t hidden_ns = std::min(lead_ns, slice.when.duration_ns());
      if (slice.cause != Cause::kQueued) lead_ns -= hidden_ns;
      if (owner == Owner::kLaunchBound && hidden_ns > 0) {
        Book(Owner::kSync, gap,
             {{slice.when.start_ns, slice.when.start_ns + hidden_ns}, Cause::kSync, drain});
        slice.when.start_ns += hidden_ns;
      }
      Book(owner, gap, slice);
    }
  }
}

Owner IdleLedger::OwnerOfCopy(const TraceEvent* call) const {
  const TraceEvent* copy = call == nullptr ? nullptr : call->link;
  if (copy == nullptr) return Owner::kLaunchBound;
  const bool small =
      copy->bytes != 0 && static_cast<double>(copy->bytes) < limits_.small_transfer_bytes;
  if (small && copy->shape->crosses_bus() &&
      static_cast<double>(small_copies_.size()) > limits_.small_transfers)
    return Owner::kSmallTransfers;
  // Pinning would not help a few bytes.
  if (!small && copy->shape->is_pageable()) return Owner::kPageableCopies;
  return Drains(*call) ? Owner::kSync : Owner::kLaunchBound;
}

Owner IdleLedger::OwnerOf(const Gap& gap, const Slice& slice, bool long_gap) const {
  const bool migrates = gap.after->shape->is_migration() || gap.before->shape->is_migration();
  switch (slice.cause) {
    case Cause::kSync:
      return Owner::kSync;
    case Cause::kCopy:
      return OwnerOfCopy(slice.detail);
    case Cause::kAllocation:
      return Owner::kAllocation;
    case Cause::kHost:
      return long_gap ? Owner::kHostStarvation : Owner::kLaunchBound;
    case Cause::kLaunch:
    case Cause::kOtherCall:
      return static_cast<double>(slice.when.duration_ns()) < limits_.long_gap_ns
                 ? Owner::kLaunchBound
                 : Owner::kNone;
    case Cause::kQueued:
    case Cause::kUnknown: {
      const auto is_short = [&](int64_t ns) {
        return static_cast<double>(ns) < limits_.short_kernel_ns;
      };
      if (migrates && static_cast<double>(gap.when.duration_ns()) < limits_.long_gap_ns)
        return Owner::kUnifiedMemory;
      return slice.cause == Cause::kQueued && gap.after->shape->is_kernel() &&
                     is_short(gap.after->duration_ns()) && is_short(slice.when.duration_ns())
                 ? Owner::kShortKernels
                 : Owner::kNone;
    }
    default:
      return Owner::kNone;
  }
}

void IdleLedger::Book(Owner owner, const Gap& gap, const Slice& slice) {
  if (slice.when.duration_ns() == 0 || slice.cause == Cause::kUnrecorded) return;
  Account& account = accounts_[static_cast<size_t>(owner)];
  Enter(account.all, gap, slice);
  const std::string* name = nullptr;
  if (slice.detail != nullptr)
    name = slice.cause == Cause::kHost ? &slice.detail->shape->group : &slice.detail->shape->name;
  auto& [last_name, entry] = last_entries_[static_cast<size_t>(owner)];
  if (std::exchange(last_name, name) != name || entry == nullptr)
    entry = &account.by_name[name == nullptr ? std::string_view() : *name];
  Enter(*entry, gap, slice);
}

}  // namespace prof
