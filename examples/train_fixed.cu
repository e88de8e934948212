// train_slow.cu without its faults: pinned, double-buffered batches that load while the GPU works,
// one optimizer kernel, and no wait for the loss until the end.
#include <array>
#include <nvtx3/nvtx3.hpp>

#include "examples/check.h"
#include "examples/model.cuh"

struct Slot {
  float* host = nullptr;
  float* device = nullptr;
  cudaEvent_t copied = nullptr;
  cudaEvent_t used = nullptr;
};

int main() {
  float *weights = nullptr, *gradients = nullptr, *activations = nullptr, *loss = nullptr;
  CHECK(cudaMalloc(&weights, kWeights * sizeof(float)));
  CHECK(cudaMalloc(&gradients, kWeights * sizeof(float)));
  CHECK(cudaMalloc(&activations, kActivations * sizeof(float)));
  CHECK(cudaMalloc(&loss, sizeof(float)));
  CHECK(cudaMemset(weights, 0, kWeights * sizeof(float)));
  cudaStream_t copies = nullptr;
  CHECK(cudaStreamCreateWithFlags(&copies, cudaStreamNonBlocking));
  std::array<Slot, 2> slots;
  for (Slot& slot : slots) {
    CHECK(cudaMallocHost(&slot.host, kBatchBytes));
    CHECK(cudaMalloc(&slot.device, kBatchBytes));
    CHECK(cudaEventCreateWithFlags(&slot.copied, cudaEventDisableTiming));
    CHECK(cudaEventCreateWithFlags(&slot.used, cudaEventDisableTiming));
  }

  for (int step = 0; step < kSteps; ++step) {
    const nvtx3::scoped_range step_range("step");
    const Slot& slot = slots[step % slots.size()];
    {
      const nvtx3::scoped_range range("load");
      // The GPU has the other slot's step to work on meanwhile.
      CHECK(cudaEventSynchronize(slot.used));
      LoadBatch(slot.host, step);
      CHECK(cudaMemcpyAsync(slot.device, slot.host, kBatchBytes, cudaMemcpyHostToDevice, copies));
      CHECK(cudaEventRecord(slot.copied, copies));
    }
    {
      const nvtx3::scoped_range range("compute");
      CHECK(cudaStreamWaitEvent(nullptr, slot.copied));
      Forward<<<kActivations / kBlock, kBlock>>>(slot.device, weights, activations);
      CHECK(cudaEventRecord(slot.used));
      Backward<<<kActivations / kBlock, kBlock>>>(activations, gradients, loss);
    }
    const nvtx3::scoped_range range("optimizer");
    Update<<<kWeights / kBlock, kBlock>>>(weights, gradients);
  }

  float host_loss = 0;
  CHECK(cudaMemcpy(&host_loss, loss, sizeof(float), cudaMemcpyDeviceToHost));
  std::printf("loss after %d steps: %g\n", kSteps, host_loss);
  for (const Slot& slot : slots) {
    CHECK(cudaFreeHost(slot.host));
    CHECK(cudaFree(slot.device));
  }
  for (float* memory : {weights, gradients, activations, loss}) CHECK(cudaFree(memory));
}
