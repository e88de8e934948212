#include <gtest/gtest.h>

#include "libprof/cupti/clock_map.h"
#include "libprof/cupti/correlation_ids.h"

namespace prof {
namespace {

constexpr int64_t kSecond = 1'000'000'000;
constexpr int64_t kEpoch = 1'700'000'000 * kSecond;

TEST(ClockMap, IgnoresNoiseSoThatDurationsStayExact) {
  ClockMap clocks;
  clocks.Observe(1000, kEpoch + 1010, 1020);
  clocks.Observe(kSecond, kEpoch + kSecond + 900, kSecond + 100);
  EXPECT_EQ(clocks.ToTrace(kEpoch + 5000), 5000);
  EXPECT_EQ(clocks.ToTrace(kEpoch + kSecond), kSecond);
}

TEST(ClockMap, PlacesTimesFromBothSidesOfAStep) {
  for (const int64_t step : {3600 * kSecond, -3600 * kSecond}) {
    ClockMap clocks;
    clocks.Observe(10 * kSecond, kEpoch + 10 * kSecond, 10 * kSecond);
    clocks.Observe(12 * kSecond, kEpoch + 12 * kSecond + step, 12 * kSecond);
    EXPECT_EQ(clocks.ToTrace(kEpoch + 10 * kSecond + 5), 10 * kSecond + 5);
    EXPECT_EQ(clocks.ToTrace(kEpoch + 11 * kSecond + step), 11 * kSecond);
  }
}

TEST(ClockMap, DistrustsTimesFarFromAnyObservation) {
  ClockMap clocks;
  clocks.Observe(kSecond, kEpoch, kSecond);
  EXPECT_TRUE(clocks.IsPlausible(kSecond - 5, kSecond));
  EXPECT_FALSE(clocks.IsPlausible(clocks.ToTrace(1), kSecond));
  EXPECT_FALSE(clocks.IsPlausible(kSecond, clocks.ToTrace(2 * kEpoch)));
  EXPECT_FALSE(clocks.IsPlausible(kSecond, kSecond - 5));
}

TEST(CorrelationIds, CarryOverTheWrapInAnyOrder) {
  CorrelationIds ids;
  EXPECT_EQ(ids.Widen(0xFFFFFFF0), 0xFFFFFFF0);
  EXPECT_EQ(ids.Widen(5), 0x100000005);
  EXPECT_EQ(ids.Widen(0xFFFFFFFE), 0xFFFFFFFE);
  EXPECT_EQ(ids.Widen(0), 0);
  EXPECT_EQ(ids.Widen(6), 0x100000006);
}

}  // namespace
}  // namespace prof
