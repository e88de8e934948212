#pragma once

#include <string>

#include "libprof/record/logbook.h"
#include "proto/control_wire.h"

namespace prof {

struct Status {
  wire::State state = wire::State::kStopped;
  // Where the trace goes; empty before the first start.
  std::string output;
  Logbook::Summary trace;
};

}  // namespace prof
