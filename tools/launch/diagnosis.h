#pragma once

#include <string>
#include <vector>

namespace prof {

struct Finding {
  std::string check;
  // "ok", "warning" or "problem".
  std::string status;
  std::string detail;
  std::string remedy;
};

// Looks at this machine and environment for anything that would hinder recording.
std::vector<Finding> Diagnose();

}  // namespace prof
