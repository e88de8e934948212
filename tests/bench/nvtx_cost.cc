// Prints, as JSON, what a pair of calls costs the calling thread: readings of the clock, an NVTX
// push and pop, and LTTng-UST tracepoints if a session has them on. Each is the median of its
// bursts.
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "libprof/base/clock.h"

#ifdef PROF_HAS_LTTNG
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "tests/bench/lttng_ranges.h"
#endif

namespace {

constexpr int kBurst = 100'000;
constexpr int kBursts = 31;
constexpr const char* kName = "forward pass";

template <typename Pair>
double BurstNs(Pair pair) {
  // For the last burst to be written.
  prof::SleepNs(50 * prof::kMillisecondNs);
  const int64_t start_ns = prof::MonotonicNs();
  for (int i = 0; i < kBurst; ++i) pair();
  return static_cast<double>(prof::MonotonicNs() - start_ns) / kBurst;
}

}  // namespace

int main() {
  std::map<std::string, std::vector<double>> bursts_ns;
  for (int burst = 0; burst < kBursts; ++burst) {
    bursts_ns["clock_ns"].push_back(BurstNs([] {
      prof::MonotonicNs();
      prof::MonotonicNs();
    }));
    bursts_ns["nvtx_ns"].push_back(BurstNs([] {
      nvtxRangePushA(kName);
      nvtxRangePop();
    }));
#ifdef PROF_HAS_LTTNG
    if (!lttng_ust_tracepoint_enabled(bench, push)) continue;
    bursts_ns["lttng_ns"].push_back(BurstNs([] {
      lttng_ust_tracepoint(bench, push, kName);
      lttng_ust_tracepoint(bench, pop);
    }));
#endif
  }
  std::printf("{\"pairs\": %d", kBurst * kBursts);
  for (auto& [name, values] : bursts_ns) {
    std::ranges::sort(values);
    std::printf(", \"%s\": %.1f", name.c_str(), values[values.size() / 2]);
  }
  std::puts("}");
}
