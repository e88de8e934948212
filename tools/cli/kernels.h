#pragma once

#include "tools/cli/command.h"

namespace prof {

// `prof kernels`, which `prof run` uses too.
int PrintKernels(const Arguments& arguments);

}  // namespace prof
