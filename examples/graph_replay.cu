// Captures three short kernels in a graph and launches it 20 times. Record it with
// --cuda-graph-trace=node to see the kernels, or =graph to see each launch as one event.
#include "examples/check.h"

constexpr int kValues = 4096;
constexpr int kBlock = 256;

template <int kAmount>
__global__ void Add(int* values) {
  values[blockIdx.x * blockDim.x + threadIdx.x] += kAmount;
}

int main() {
  int* values = nullptr;
  cudaStream_t stream = nullptr;
  CHECK(cudaMalloc(&values, kValues * sizeof(int)));
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaMemsetAsync(values, 0, kValues * sizeof(int), stream));

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  Add<1><<<kValues / kBlock, kBlock, 0, stream>>>(values);
  Add<2><<<kValues / kBlock, kBlock, 0, stream>>>(values);
  Add<2><<<kValues / kBlock, kBlock, 0, stream>>>(values);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&executable, graph));
  for (int i = 0; i < 20; ++i) CHECK(cudaGraphLaunch(executable, stream));
  CHECK(cudaStreamSynchronize(stream));

  int first = 0;
  CHECK(cudaMemcpy(&first, values, sizeof(first), cudaMemcpyDeviceToHost));
  std::printf("each value is now %d\n", first);
  CHECK(cudaGraphExecDestroy(executable));
  CHECK(cudaGraphDestroy(graph));
  CHECK(cudaFree(values));
}
