#pragma once

#include "tests/sim/real_cupti.h"

namespace simgpu {

// From CUDA 13.2, the real libcupti crashes without the real driver. With such a toolkit, or with
// SIMGPU_REAL_CUPTI=none, this takes its place: it acts as CUPTI 13.0, from the headers alone.
RealCupti HeaderCupti();

}  // namespace simgpu
