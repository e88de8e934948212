// Questions for a CUDA driver that the program has loaded. None of them loads or initialises it.
#pragma once

#include <cstdint>

namespace prof {

// As 13000 for CUDA 13.0, or 0 if unknown. Works inside cuInit.
uint32_t DriverVersion();

// Whether cuInit has succeeded.
bool DriverIsUp();

}  // namespace prof
