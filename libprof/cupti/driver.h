// Questions for a CUDA driver that the program has loaded. None of them loads or initialises it.
#pragma once

#include <cuda.h>

#include <cstdint>

// For a function whose symbol has no version suffix.
#define PROF_DRIVER(function, ...) CallDriver<decltype(function)>(#function, __VA_ARGS__)

namespace prof {

// Null if the driver is not loaded, or lacks the function.
void* DriverSymbol(const char* name);

template <typename Function, typename... Args>
CUresult CallDriver(const char* name, Args... args) {
  const auto function = reinterpret_cast<Function*>(DriverSymbol(name));
  return function == nullptr ? CUDA_ERROR_NOT_FOUND : function(args...);
}

// As 13000 for CUDA 13.0, or 0 if unknown. Works inside cuInit.
uint32_t DriverVersion();

// Whether cuInit has succeeded.
bool DriverIsUp();

}  // namespace prof
