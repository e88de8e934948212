// The kernels that a program's start-up code has registered with the runtime.
#pragma once

#include <cuda.h>

namespace simgpu {

// Takes a kernel's host-side address, or a handle from __cudaGetKernel. Null if it is neither.
CUfunction FunctionOf(const void* kernel);

}  // namespace simgpu
