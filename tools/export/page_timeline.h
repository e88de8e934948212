#pragma once

#include "tools/analysis/timeline/timeline.h"
#include "tools/text/json.h"

namespace prof {

// The page's rows. Beyond a fixed number of items, neighbours too short to see become one item.
Json TimelineJson(const Timeline& timeline);

}  // namespace prof
