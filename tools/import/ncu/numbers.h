#pragma once

#include <optional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "tools/import/ncu/sheet.h"

namespace prof::ncu {

// Numbers follow the locale of the machine that wrote them. Returns '.' or ',', as shown by any
// value that can be read only one way. Fails if they disagree, or if none does and it matters.
absl::StatusOr<char> FindDecimalMark(std::span<const Launch> launches);

// Nothing for text. NaN for "n/a" and the like.
std::optional<double> ParseNumber(const std::string& text, char decimal_mark);

struct ScaledUnit {
  std::string name;
  double factor = 1;
};

// To bytes, nanoseconds and rates for each second: "Kbyte/block" is 1,000 "byte/block".
ScaledUnit BaseUnit(const std::string& unit);

}  // namespace prof::ncu
