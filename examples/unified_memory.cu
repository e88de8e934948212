// A kernel that touches managed memory last written by the host. The pages move on demand, which
// the memcpy report shows as "Unified Host-to-Device".
#include "examples/check.h"

constexpr int kValues = 1 << 20;
constexpr int kBlock = 256;

__global__ void Double(float* values) { values[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }

int main() {
  float* values = nullptr;
  CHECK(cudaMallocManaged(&values, kValues * sizeof(float)));
  for (int i = 0; i < kValues; ++i) values[i] = 1;
  Double<<<kValues / kBlock, kBlock>>>(values);
  CHECK(cudaDeviceSynchronize());
  std::printf("each value is now %g\n", values[0]);
  CHECK(cudaFree(values));
}
