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
  int64_t modified_unix_ns = 0;
};

// In order of path. %h, %r and %n in `name` match anything.
std::vector<NamedTrace> TracesNamed(const std::string& name);

// The run that started last. Processes that lived at the same time count as one run if they are
// different ranks, each with its own `prof run`, or were recorded without `prof run`.
std::vector<std::string> LatestRun(const std::vector<NamedTrace>& traces);

}  // namespace prof
