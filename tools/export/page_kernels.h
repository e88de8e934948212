#pragma once

#include "tools/analysis/kernels/profiles.h"
#include "tools/text/json.h"

namespace prof {

// The costliest kernels, with their histograms, counters and places under the roofline.
Json KernelsJson(const Profiles& profiles);

// Whole, within reason.
Json PageName(const std::string& name);

// A kernel's or function's name without its parameters and namespaces.
std::string PageLabel(const std::string& name);

}  // namespace prof
