// Uses each kind of CUDA work once or more, from several threads, and prints as JSON what a trace
// of it must hold.
#include <nvtx3/nvToolsExt.h>

#include <thread>
#include <vector>

#include "examples/check.h"

constexpr int kBlock = 128;
constexpr int kThreads = 4;
constexpr int kLaunchesPerThread = 500;
constexpr int kTimedLaunches = 5;
constexpr size_t kBytes = 1 << 20;

namespace demo {

template <typename T, int kStep>
__global__ void Increment(T* values) {
  values[threadIdx.x] += kStep;
}

}  // namespace demo

// Milliseconds long on any GPU, so that the gap between a kernel and its events does not matter.
extern "C" __global__ void timed_kernel(float* values) {
  float x = values[threadIdx.x];
  for (int i = 0; i < 4096; ++i) x = x * 0.5F + 1;
  if (x < 0) values[threadIdx.x] = x;
}

static float TimeKernels(float* values) {
  constexpr int kBlocks = 1 << 19;
  cudaEvent_t start = nullptr;
  cudaEvent_t end = nullptr;
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&end));
  // The first launch loads the kernel, and keeps the GPU busy while the rest are queued.
  timed_kernel<<<kBlocks, kBlock>>>(values);
  CHECK(cudaEventRecord(start));
  for (int i = 0; i < kTimedLaunches; ++i) timed_kernel<<<kBlocks, kBlock>>>(values);
  CHECK(cudaEventRecord(end));
  CHECK(cudaEventSynchronize(end));
  float ms = 0;
  CHECK(cudaEventElapsedTime(&ms, start, end));
  return ms / kTimedLaunches;
}

static void LaunchFromThreads(float* values) {
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int t = 0; t < kThreads; ++t) {
    threads.emplace_back([=] {
      cudaStream_t stream = nullptr;
      CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
      nvtxRangePushA("worker");
      for (int i = 0; i < kLaunchesPerThread; ++i) {
        demo::Increment<float, 1><<<dim3(3, 2), kBlock, 256, stream>>>(values);
      }
      CHECK(cudaStreamSynchronize(stream));
      nvtxRangePop();
    });
  }
  for (std::thread& thread : threads) thread.join();
}

int main() {
  float *values = nullptr, *other = nullptr, *pinned = nullptr;
  std::vector<char> pageable(kBytes);
  CHECK(cudaMalloc(&values, kBytes));
  CHECK(cudaMalloc(&other, kBytes));
  CHECK(cudaMallocHost(&pinned, kBytes));
  CHECK(cudaMemset(values, 0, kBytes));
  CHECK(cudaMemcpy(values, pageable.data(), kBytes, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpyAsync(other, pinned, 12345, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpy(other, values, kBytes / 2, cudaMemcpyDeviceToDevice));
  CHECK(cudaMemcpy(pinned, other, 777, cudaMemcpyDeviceToHost));
  LaunchFromThreads(values);
  const float timed_ms = TimeKernels(values);
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaFree(values));
  CHECK(cudaFree(other));
  CHECK(cudaFreeHost(pinned));
  CHECK(cudaDeviceReset());

  std::printf(R"json({
  "counts": {
    "kernels": {"void demo::Increment<float, 1>(float*)": %d, "timed_kernel": %d},
    "api": {"cudaMalloc": 2, "cudaMemcpy": 3, "cudaStreamSynchronize": %d},
    "sync": {"Stream Synchronize": %d, "Event Synchronize": 1},
    "nvtx": {"worker": %d}
  },
  "bytes": {
    "memcpy": {"Host-to-Device": %zu, "Device-to-Device": %zu, "Device-to-Host": 777},
    "memset": {"Device": %zu}
  },
  "timed_kernel_ns": %.0f
})json"
              "\n",
              kThreads * kLaunchesPerThread, kTimedLaunches + 1, kThreads, kThreads, kThreads,
              kBytes + 12345, kBytes / 2, kBytes, timed_ms * 1e6);
}
