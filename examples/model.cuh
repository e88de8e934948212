// The toy model that train_slow.cu and train_fixed.cu share. Both do the same arithmetic.
#pragma once

#include <cstddef>

constexpr int kSteps = 50;
constexpr int kBatchValues = 1 << 18;
constexpr size_t kBatchBytes = kBatchValues * sizeof(float);
constexpr int kActivations = 1 << 22;
constexpr int kTensors = 64;
constexpr int kTensorValues = 256;
constexpr int kWeights = kTensors * kTensorValues;
constexpr int kBlock = 256;

__device__ inline int ThreadIndex() {
  return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
}

// Stands in for a layer: enough arithmetic to keep a GPU busy for a moment.
__device__ inline float Layer(float x, float weight) {
  for (int i = 0; i < 1024; ++i) x = x * 0.5F + weight;
  return x;
}

static __global__ void Forward(const float* batch, const float* weights, float* activations) {
  const int i = ThreadIndex();
  activations[i] = Layer(batch[i % kBatchValues], weights[i % kWeights]);
}

static __global__ void Backward(float* activations, float* gradients, float* loss) {
  const int i = ThreadIndex();
  const float error = activations[i] = Layer(activations[i], activations[i] - 1.0F);
  if (i < kWeights) gradients[i] = error;
  if (i == 0) *loss = error * error;
}

static __global__ void Update(float* weights, const float* gradients) {
  const int i = ThreadIndex();
  weights[i] -= 0.01F * gradients[i];
}

// Stands in for reading a batch from disk.
inline void LoadBatch(float* batch, int step) {
  for (int i = 0; i < kBatchValues; ++i) batch[i] = static_cast<float>((i + step) % 256) / 256;
}
