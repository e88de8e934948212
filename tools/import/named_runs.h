// The traces that `prof run -o NAME` leaves: NAME.PID.prof.zst, or NAME.PID-N.prof.zst when a pid
// came round again.
#pragma once

#include <string>
#include <vector>

#include "proto/trace.pb.h"

namespace prof {

struct NamedTrace {
  std::string path;
  // Empty if the file has no intact chunk.
  v1::Process process;
};

// In order of path. %h, %r and %n in `name` match anything.
std::vector<NamedTrace> TracesNamed(const std::string& name);

// The run that started last. The ranks of one job count as one run, though each had its own
// `prof run`.
std::vector<std::string> LatestRun(const std::vector<NamedTrace>& traces);

}  // namespace prof
