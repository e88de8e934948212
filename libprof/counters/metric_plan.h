#pragma once

#include <memory>
#include <string>
#include <vector>

#include "libprof/counters/metric_library.h"

namespace prof {

// Sections and raw metrics, resolved for one chip. It always has the kernel's duration.
struct MetricPlan {
  // Returns null if `calls` fails.
  static std::unique_ptr<MetricPlan> Make(CallChain& calls, const std::string& chip,
                                          const std::vector<uint8_t>& availability,
                                          const std::vector<std::string>& sections,
                                          const std::vector<std::string>& raw_metrics);

  std::string chip;
  std::unique_ptr<MetricLibrary> library;
  std::vector<Metric> metrics;
  // Asked for, and not on this chip. A raw metric comes with the names nearest to it.
  std::vector<std::string> missing;
  std::vector<uint8_t> config_image;
  size_t passes = 0;
};

}  // namespace prof
