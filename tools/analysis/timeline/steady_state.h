#pragma once

#include "tools/analysis/timeline/timeline.h"

namespace prof {

// When the lane's start-up ends: the start of its span, if it shows none. docs/analysis.md gives
// the method.
int64_t SteadyStartNs(const Timeline& timeline, const Lane& lane);

}  // namespace prof
