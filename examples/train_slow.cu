// A training-like loop with three planted faults. train_fixed.cu is its twin without them.
#include <nvtx3/nvtx3.hpp>
#include <vector>

#include "examples/check.h"
#include "examples/model.cuh"

int main() {
  float *batch = nullptr, *weights = nullptr, *gradients = nullptr;
  float *activations = nullptr, *loss = nullptr;
  CHECK(cudaMalloc(&batch, kBatchBytes));
  CHECK(cudaMalloc(&weights, kWeights * sizeof(float)));
  CHECK(cudaMalloc(&gradients, kWeights * sizeof(float)));
  CHECK(cudaMalloc(&activations, kActivations * sizeof(float)));
  CHECK(cudaMalloc(&loss, sizeof(float)));
  CHECK(cudaMemset(weights, 0, kWeights * sizeof(float)));
  std::vector<float> host_batch(kBatchValues);
  float host_loss = 0;

  for (int step = 0; step < kSteps; ++step) {
    const nvtx3::scoped_range step_range("step");
    {
      const nvtx3::scoped_range range("load");
      LoadBatch(host_batch.data(), step);
      // Fault 1: pageable memory, so the copy is slow and overlaps nothing.
      CHECK(cudaMemcpy(batch, host_batch.data(), kBatchBytes, cudaMemcpyHostToDevice));
    }
    {
      const nvtx3::scoped_range range("compute");
      Forward<<<kActivations / kBlock, kBlock>>>(batch, weights, activations);
      Backward<<<kActivations / kBlock, kBlock>>>(activations, gradients, loss);
    }
    {
      const nvtx3::scoped_range range("optimizer");
      // Fault 2: a tiny kernel for each tensor.
      for (int offset = 0; offset < kWeights; offset += kTensorValues) {
        Update<<<1, kTensorValues>>>(weights + offset, gradients + offset);
      }
    }
    // Fault 3: waiting for the loss at every step, so the GPU idles while the next batch loads.
    const nvtx3::scoped_range range("log");
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy(&host_loss, loss, sizeof(float), cudaMemcpyDeviceToHost));
  }

  std::printf("loss after %d steps: %g\n", kSteps, host_loss);
  for (float* memory : {batch, weights, gradients, activations, loss}) CHECK(cudaFree(memory));
}
