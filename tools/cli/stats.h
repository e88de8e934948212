#pragma once

#include "tools/cli/command.h"

namespace prof {

// `prof stats`, which `prof run --stats` also calls.
int PrintStats(const Arguments& arguments);

}  // namespace prof
