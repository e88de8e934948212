// Nsight Compute's CSV, in any of its layouts, as text.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/trace/recording.h"

namespace prof::ncu {

struct Entry {
  // A metric's name, or its label.
  std::string name;
  std::string unit;
  std::string value;
  size_t line = 0;
};

struct Launch {
  // By column, as "Kernel Name".
  std::map<std::string, std::string> facts;
  std::vector<Entry> entries;
  // The descriptions of its rules.
  std::vector<std::string> remarks;
};

bool IsSheet(std::string_view text);

// Rows that cannot be read are added to `damage`.
absl::StatusOr<std::vector<Launch>> ReadSheet(std::string_view text, std::vector<Damage>& damage);

}  // namespace prof::ncu
