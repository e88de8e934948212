#pragma once

#include "tools/analysis/kernels/figures.h"

namespace prof {

// A unit at this share of its peak, or more, is what bounds a kernel.
inline constexpr double kBoundPct = 60;

// Sets the verdict and the advice from the other figures.
void Judge(const KernelProfile& kernel, KernelFigures& figures);

}  // namespace prof
