#include "tools/analysis/kernels/roofline.h"

#include <algorithm>
#include <string>

#include "proto/metric_names.h"

namespace prof {
namespace {

// Sustained rates stop short of the peak, so this share of the roof counts as on it.
constexpr double kOnRoof = 0.8;
// Exported values are rounded to three digits.
constexpr double kAboveRoof = 1.02;

class Operations {
 public:
  explicit Operations(const Metrics& metrics)
      : metrics_(metrics),
        clock_hz_(First(metrics, {metric::kSmClock, "smsp__cycles_elapsed.avg.per_second",
                                  metric::kGpcClock})) {}

  Figure PerSecond(const std::string& operation) const {
    const Figure by_count =
        Over(Times(Get(operation, ""), 1e9), First(metrics_, {metric::kDuration}));
    return Either(Either(by_count, Get(operation, ".per_second")),
                  Times(Get(operation, ".per_cycle_elapsed"), clock_hz_));
  }

  Figure PeakPerSecond(const std::string& operation) const {
    // Exports give the peak already doubled.
    const Figure doubled =
        First(metrics_, {"derived__sm__sass_thread_inst_executed_op_" + operation + "_pred_on_x2"});
    return Times(Either(Get(operation, ".peak_sustained"), Over(doubled, 2)), clock_hz_);
  }

 private:
  Figure Get(const std::string& operation, const char* suffix) const {
    const std::string name =
        "__sass_thread_inst_executed_op_" + operation + "_pred_on.sum" + suffix;
    return First(metrics_, {"smsp" + name, "sm" + name});
  }

  const Metrics& metrics_;
  const Figure clock_hz_;
};

void Place(RooflinePoint& point, Figure peak, const Traffic& dram) {
  point.peak_flops_per_second = peak;
  point.intensity = Over(point.flops_per_second, dram.bytes_per_second);
  const Figure slope = Times(point.intensity, dram.peak_bytes_per_second);
  // With no traffic at all, only the flat roof applies.
  if (!peak || (!slope && dram.bytes_per_second != 0)) return;
  const bool by_memory = slope && *slope < *peak;
  const double roof = by_memory ? *slope : *peak;
  point.roof_flops_per_second = roof;
  point.headroom = roof / point.flops_per_second;
  if (point.flops_per_second > kAboveRoof * roof) {
    point.position = "above-roof";
  } else if (point.flops_per_second >= kOnRoof * roof) {
    point.position = by_memory ? "on-memory-roof" : "on-compute-roof";
  } else {
    point.position = by_memory ? "under-memory-roof" : "under-compute-roof";
  }
}

}  // namespace

std::array<std::optional<RooflinePoint>, 3> Roofline(const Metrics& metrics, const Traffic& dram,
                                                     bool uses_tensor_cores) {
  const Operations operations(metrics);
  std::array<std::optional<RooflinePoint>, 3> points;
  for (size_t i = 0; i < points.size(); ++i) {
    const std::string letter(1, "hfd"[i]);
    // A half-precision instruction works on a pair of values.
    const double lanes = letter == "h" ? 2 : 1;
    const double flops = lanes * (operations.PerSecond(letter + "add").value_or(0) +
                                  operations.PerSecond(letter + "mul").value_or(0) +
                                  2 * operations.PerSecond(letter + "fma").value_or(0));
    if (flops <= 0) continue;
    RooflinePoint& point = points[i].emplace(RooflinePoint{flops});
    Place(point, Times(operations.PeakPerSecond(letter + "fma"), 2 * lanes), dram);
    if (uses_tensor_cores && point.position != "above-roof" && !point.position.starts_with("on-")) {
      point.position = "tensor";
      point.headroom.reset();
    }
  }
  return points;
}

std::string_view ExplainPosition(std::string_view position) {
  if (position == "on-memory-roof")
    return "It is on the memory roof, so it is as fast as this intensity allows: only more "
           "arithmetic for each byte helps.";
  if (position == "on-compute-roof")
    return "It is on the compute roof: only less arithmetic, lower precision or tensor cores help.";
  if (position == "under-memory-roof") return "Its roof is the memory bandwidth.";
  if (position == "under-compute-roof") return "Its roof is the arithmetic peak.";
  if (position == "above-roof")
    return "That is above the roof, so it is a measurement error: passes may have run at "
           "different clocks, or on different data.";
  if (position == "tensor")
    return "It uses tensor cores, whose work is not in these FLOPs, so few of them is no fault.";
  return "The roof is unknown; --set roofline reads it.";
}

}  // namespace prof
