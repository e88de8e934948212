// Exits with its 12 kernels launched and not waited for. On most GPUs some are then still running.
#include "examples/check.h"

__global__ void Long(float* values) {
  float x = values[threadIdx.x];
  for (int i = 0; i < 4096; ++i) x = x * 0.5F + 1;
  if (x < 0) values[threadIdx.x] = x;
}

int main() {
  float* values = nullptr;
  CHECK(cudaMalloc(&values, 1024));
  for (int i = 0; i < 12; ++i) Long<<<1 << 22, 128>>>(values);
}
