#include "tools/trace/long_lists.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "tools/analysis/durations.h"
#include "tools/parallel/ordered_jobs.h"

namespace prof {
namespace {

TEST(SortNearlySorted, AgreesWithAStableSort) {
  std::mt19937 random(1);
  const auto by_first = [](const auto& a, const auto& b) { return a.first < b.first; };
  for (const unsigned disorder : {1, 5, 200, 100'000}) {
    std::vector<std::pair<unsigned, unsigned>> items(5000);
    for (unsigned i = 0; i < items.size(); ++i) items[i] = {i / 3 + random() % disorder, i};
    auto expected = items;
    std::ranges::stable_sort(expected, by_first);
    SortNearlySorted(items.begin(), items.end(), by_first);
    EXPECT_EQ(items, expected);
  }
}

TEST(PartitionPointNear, FindsThePointFromAnyGuess) {
  std::vector<int> items(40);
  std::iota(items.begin(), items.end(), 0);
  for (int point = 0; point <= 40; ++point) {
    for (int guess = 0; guess <= 40; ++guess) {
      EXPECT_EQ(PartitionPointNear(items.begin(), items.begin() + guess, items.end(),
                                   [&](int item) { return item < point; }),
                items.begin() + point);
    }
  }
}

TEST(Durations, HaveTheMedianThatSortingGives) {
  std::mt19937_64 random(1);
  for (const int bits : {1, 4, 20, 33, 61}) {
    for (const size_t count : {1, 2, 3, 10, 1001, 70'000}) {
      std::vector<int64_t> values(count);
      Durations durations;
      for (int64_t& value : values)
        durations.AddTimed(value = static_cast<int64_t>(random() >> (64 - bits)));
      std::ranges::sort(values);
      EXPECT_EQ(
          std::get<double>(durations.MedianNs()),
          (static_cast<double>(values[(count - 1) / 2]) + static_cast<double>(values[count / 2])) /
              2);
    }
  }
}

TEST(Parallel, PassesOnAnExceptionAndKeepsTheOrder) {
  EXPECT_THROW(ForEachInParallel(100, [](size_t i) { std::ignore = std::vector<int>(99).at(i); }),
               std::out_of_range);
  OrderedJobs<int> jobs;
  for (int i = 0; i < 20; ++i) {
    jobs.Submit([i] {
      std::this_thread::sleep_for(std::chrono::milliseconds(i % 3));
      return i;
    });
  }
  for (int i = 0; i < 20; ++i) EXPECT_EQ(jobs.Take(), i);
}

}  // namespace
}  // namespace prof
