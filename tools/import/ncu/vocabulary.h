// From the labels and sentences of Nsight Compute's details page to metrics.
#pragma once

#include <optional>
#include <string>
#include <utility>

namespace prof::ncu {

// `unit` is a base unit. A name that is not a known label comes back unchanged.
std::string MetricNamed(const std::string& label, const std::string& unit);

// That page gives stall reasons and bytes for each sector only in its rules' descriptions.
std::optional<std::pair<std::string, double>> MetricInRemark(const std::string& remark);

}  // namespace prof::ncu
