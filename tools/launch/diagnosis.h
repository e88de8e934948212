#pragma once

#include <string>
#include <vector>

namespace prof {

struct Checkup {
  std::string check;
  // "ok", "warning" or "problem".
  std::string status;
  std::string detail;
  std::string remedy;
};

// Looks at this machine and environment for anything that would hinder recording.
std::vector<Checkup> Diagnose();

}  // namespace prof
