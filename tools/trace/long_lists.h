// For lists of millions of events, which arrive in batches and nearly in order.
#pragma once

#include <algorithm>
#include <vector>

namespace prof {

// Grows faster than a vector would, to copy less. Room that is never used costs no memory.
template <typename Item>
void MakeRoom(std::vector<Item>& list, size_t more) {
  constexpr size_t kVeryMany = size_t{1} << 24;
  const size_t needed = list.size() + more;
  if (needed > list.capacity()) list.reserve(needed < kVeryMany ? 4 * needed : 2 * needed);
}

// A stable merge sort that moves only what is out of place.
template <typename Iterator, typename Less>
void SortNearlySorted(Iterator begin, Iterator end, Less less) {
  constexpr ptrdiff_t kShort = 32;
  if (end - begin <= kShort) {
    for (Iterator item = begin; item != end; ++item) {
      if (item == begin || !less(*item, *(item - 1))) continue;
      const auto moved = *item;
      Iterator place = item;
      for (; place != begin && less(moved, *(place - 1)); --place) *place = *(place - 1);
      *place = moved;
    }
    return;
  }
  const Iterator middle = begin + (end - begin) / 2;
  SortNearlySorted(begin, middle, less);
  SortNearlySorted(middle, end, less);
  if (!less(*middle, *(middle - 1))) return;
  std::inplace_merge(std::upper_bound(begin, middle, *middle, less), middle,
                     std::lower_bound(middle, end, *(middle - 1), less), less);
}

// std::partition_point, in a time that grows only with the answer's distance from `guess`.
template <typename Iterator, typename IsBefore>
Iterator PartitionPointNear(Iterator begin, Iterator guess, Iterator end, IsBefore is_before) {
  Iterator low = guess;
  Iterator high = guess;
  for (ptrdiff_t step = 1; high != end && is_before(*high); step *= 2) {
    low = high + 1;
    high += std::min(step, end - high);
  }
  for (ptrdiff_t step = 1; low != begin && !is_before(*(low - 1)); step *= 2) {
    high = low - 1;
    low -= std::min(step, low - begin);
  }
  return std::partition_point(low, high, is_before);
}

}  // namespace prof
