// libcudart's functions. Launches, copies and memsets go through the driver's, as the real ones do.
#include <cudaProfiler.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <utility>

#include "tests/sim/calls.h"
#include "tests/sim/gpu.h"
#include "tests/sim/registry.h"
#include "tests/sim/streams.h"

using namespace simgpu;  // NOLINT(google-build-using-namespace): this file is their C face.

// Defines `name`. `version` is the suffix of its callback, whose parameters `arguments` fill.
#define RUNTIME_LAUNCH(name, version, parameters, arguments, kernel, ...)             \
  cudaError_t name parameters {                                                       \
    const name##_v##version##_params params{SPREAD arguments};                        \
    return Call(CUPTI_RUNTIME_TRACE_CBID_##name##_v##version, #name, &params, kernel, \
                [&]() -> int { return __VA_ARGS__; });                                \
  }
#define SPREAD(...) __VA_ARGS__
#define RUNTIME(name, version, parameters, arguments, ...) \
  RUNTIME_LAUNCH(name, version, parameters, arguments, nullptr, __VA_ARGS__)
#define RUNTIME_BARE(name, version, ...)                                               \
  cudaError_t name() {                                                                 \
    return Call(CUPTI_RUNTIME_TRACE_CBID_##name##_v##version, #name, nullptr, nullptr, \
                [&]() -> int { return __VA_ARGS__; });                                 \
  }

namespace {

thread_local int last_error = 0;

int Start() {
  static std::atomic<bool> surveyed = false;
  if (Availability() != 0) {
    if (const int error = cuInit(0)) return error;
  }
  // The real runtime opens with over a hundred such driver calls for each device.
  if (!surveyed && !surveyed.exchange(true)) {
    for (int i = 0, value = 0; i < 111 * DeviceCount(); ++i) {
      cuDeviceGetAttribute(&value, static_cast<CUdevice_attribute>(1 + i % 111), i / 111);
    }
  }
  return SetCurrentDevice(CurrentDevice());
}

cudaError_t Call(CUpti_CallbackId id, const char* name, const void* params, const void* kernel,
                 const std::function<int()>& body) {
  CUfunction function = kernel == nullptr ? nullptr : FunctionOf(kernel);
  const char* symbol = function == nullptr ? nullptr : function->symbol.c_str();
  int result = Start();
  if (result == 0)
    result = TraceCall({CUPTI_CB_DOMAIN_RUNTIME_API, id, name, params, symbol}, body);
  const bool sticks = id != CUPTI_RUNTIME_TRACE_CBID_cudaGetLastError_v3020;
  if (sticks && result != 0 && result != cudaErrorNotReady) last_error = result;
  return static_cast<cudaError_t>(result);
}

CUdeviceptr Device(const void* address) { return reinterpret_cast<CUdeviceptr>(address); }

CUdeviceptr* Out(void** address) { return reinterpret_cast<CUdeviceptr*>(address); }

char* At(const void* symbol, size_t offset) {
  return static_cast<char*>(const_cast<void*>(symbol)) + offset;
}

int Move(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  if (kind == cudaMemcpyHostToDevice) return cuMemcpyHtoD(Device(to), from, bytes);
  if (kind == cudaMemcpyDeviceToHost) return cuMemcpyDtoH(to, Device(from), bytes);
  if (kind == cudaMemcpyDeviceToDevice) return cuMemcpyDtoD(Device(to), Device(from), bytes);
  return cuMemcpy(Device(to), Device(from), bytes);
}

int Move(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  if (kind == cudaMemcpyHostToDevice) return cuMemcpyHtoDAsync(Device(to), from, bytes, stream);
  if (kind == cudaMemcpyDeviceToHost) return cuMemcpyDtoHAsync(to, Device(from), bytes, stream);
  if (kind == cudaMemcpyDeviceToDevice)
    return cuMemcpyDtoDAsync(Device(to), Device(from), bytes, stream);
  return cuMemcpyAsync(Device(to), Device(from), bytes, stream);
}

CUDA_MEMCPY2D Rows(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                   size_t height) {
  CUDA_MEMCPY2D rows{};
  rows.srcMemoryType = rows.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  rows.srcDevice = Device(from);
  rows.srcPitch = from_pitch;
  rows.dstDevice = Device(to);
  rows.dstPitch = to_pitch;
  rows.WidthInBytes = width;
  rows.Height = height;
  return rows;
}

int Move(const CUDA_MEMCPY2D& rows) { return cuMemcpy2D(&rows); }
int Move(const CUDA_MEMCPY2D& rows, cudaStream_t stream) { return cuMemcpy2DAsync(&rows, stream); }

int Describe(cudaFuncAttributes* out) {
  *out = {};
  out->maxThreadsPerBlock = Attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  out->numRegs = 32;
  out->ptxVersion = out->binaryVersion = 75;
  return 0;
}

int Describe(cudaPointerAttributes* out, const void* address) {
  const Region region = RegionOf(address);
  *out = {};
  out->device = region.device;
  out->devicePointer = out->hostPointer = At(address, 0);
  out->type = region.kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE  ? cudaMemoryTypeUnregistered
              : region.kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED  ? cudaMemoryTypeHost
              : region.kind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED ? cudaMemoryTypeManaged
                                                                  : cudaMemoryTypeDevice;
  return 0;
}

int BlocksPerSm(int threads) {
  return std::min(
      32, Attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / std::max(threads, 1));
}

int Run(const void* kernel, dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  return cuLaunchKernel(FunctionOf(kernel), grid.x, grid.y, grid.z, block.x, block.y, block.z,
                        shared_bytes, stream, nullptr, nullptr);
}

template <typename To, typename Value>
int Give(To* out, Value value) {
  *out = static_cast<To>(value);
  return 0;
}

int Describe(cudaDeviceProp* out, int device) {
  if (device < 0 || device >= DeviceCount()) return cudaErrorInvalidDevice;
  *out = {};
  std::snprintf(out->name, sizeof(out->name), "%s", kDeviceName);
  out->totalGlobalMem = kMemoryBytes;
  out->major = Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  out->multiProcessorCount = Attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  out->maxGridSize[0] = Attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  out->warpSize = Attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  out->maxThreadsPerBlock = Attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  out->maxThreadsPerMultiProcessor = Attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  out->sharedMemPerBlock = Attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  out->managedMemory = Attribute(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY);
  return 0;
}

int OnHost(cudaStream_t stream, cudaHostFn_t function, void* argument) {
  return Submit(stream, {0, [=] { function(argument); }, [](const Slot&) {}});
}

}  // namespace

const char* cudaGetErrorString(cudaError_t error) {
  const char* text = nullptr;
  cuGetErrorString(static_cast<CUresult>(error), &text);
  return text;
}

const char* cudaGetErrorName(cudaError_t error) { return cudaGetErrorString(error); }
cudaError_t cudaRuntimeGetVersion(int* out) {
  return static_cast<cudaError_t>(Give(out, CUDART_VERSION));
}
cudaError_t cudaDriverGetVersion(int* out) {
  return static_cast<cudaError_t>(cuDriverGetVersion(out));
}

// clang-format off
RUNTIME_BARE(cudaGetLastError, 3020, std::exchange(last_error, 0))
RUNTIME_BARE(cudaPeekAtLastError, 3020, last_error)
RUNTIME_BARE(cudaDeviceSynchronize, 3020, cuCtxSynchronize())
RUNTIME_BARE(cudaDeviceReset, 3020, cuDevicePrimaryCtxReset(CurrentDevice()))
RUNTIME_BARE(cudaProfilerStart, 4000, cuProfilerStart())
RUNTIME_BARE(cudaProfilerStop, 4000, cuProfilerStop())
RUNTIME(cudaGetDeviceCount, 3020, (int* count), (count), Give(count, DeviceCount()))
RUNTIME(cudaGetDevice, 3020, (int* device), (device), Give(device, CurrentDevice()))
RUNTIME(cudaSetDevice, 3020, (int device), (device), SetCurrentDevice(device))
RUNTIME(cudaSetDeviceFlags, 3020, (unsigned flags), (flags), 0)
RUNTIME(cudaGetDeviceProperties, 12000, (cudaDeviceProp* out, int device), (out, device),
        Describe(out, device))
RUNTIME(cudaDeviceGetAttribute, 5000, (int* value, cudaDeviceAttr which, int device),
        (value, which, device), Give(value, Attribute(static_cast<CUdevice_attribute>(which))))
RUNTIME(cudaDeviceCanAccessPeer, 4000, (int* can, int device, int peer), (can, device, peer),
        Give(can, device != peer))
RUNTIME(cudaDeviceEnablePeerAccess, 4000, (int peer, unsigned flags), (peer, flags), 0)
RUNTIME(cudaDeviceGetStreamPriorityRange, 5050, (int* least, int* most), (least, most),
        Give(least, 0) + Give(most, -1))
RUNTIME(cudaDeviceSetLimit, 3020, (cudaLimit limit, size_t value), (limit, value), 0)
RUNTIME(cudaDeviceGetLimit, 3020, (size_t* value, cudaLimit limit), (value, limit), Give(value, 1024))
RUNTIME(cudaMemGetInfo, 3020, (size_t* free, size_t* total), (free, total),
        Give(free, kMemoryBytes) + Give(total, kMemoryBytes))

RUNTIME(cudaMalloc, 3020, (void** out, size_t bytes), (out, bytes),
        cuMemAlloc(Out(out), bytes))
RUNTIME(cudaMallocAsync, 11020, (void** out, size_t bytes, cudaStream_t stream),
        (out, bytes, stream), cuMemAlloc(Out(out), bytes))
RUNTIME(cudaMallocManaged, 6000, (void** out, size_t bytes, unsigned flags), (out, bytes, flags),
        cuMemAllocManaged(Out(out), bytes, flags))
RUNTIME(cudaMallocPitch, 3020, (void** out, size_t* pitch, size_t width, size_t height),
        (out, pitch, width, height), cuMemAlloc(Out(out), (*pitch = (width + 511) / 512 * 512) * height))
RUNTIME(cudaMemAdvise, 12020,
        (const void* at, size_t bytes, cudaMemoryAdvise advice, cudaMemLocation where),
        (at, bytes, advice, where), 0)
RUNTIME(cudaPointerGetAttributes, 4000, (cudaPointerAttributes* out, const void* at), (out, at),
        Describe(out, at))
RUNTIME(cudaGetSymbolAddress, 3020, (void** out, const void* symbol), (out, symbol),
        Give(out, At(symbol, 0)))
RUNTIME(cudaMallocHost, 3020, (void** out, size_t bytes), (out, bytes), cuMemAllocHost(out, bytes))
RUNTIME(cudaHostAlloc, 3020, (void** out, size_t bytes, unsigned flags), (out, bytes, flags),
        cuMemHostAlloc(out, bytes, flags))
RUNTIME(cudaFree, 3020, (void* at), (at), cuMemFree(Device(at)))
RUNTIME(cudaFreeAsync, 11020, (void* at, cudaStream_t stream), (at, stream), Free(at))
RUNTIME(cudaFreeHost, 3020, (void* at), (at), cuMemFreeHost(at))
RUNTIME(cudaHostRegister, 4000, (void* at, size_t bytes, unsigned flags), (at, bytes, flags),
        Adopt({At(at, 0), bytes, CUPTI_ACTIVITY_MEMORY_KIND_PINNED}))
RUNTIME(cudaHostUnregister, 4000, (void* at), (at), Disown(at))
RUNTIME(cudaHostGetDevicePointer, 3020, (void** out, void* at, unsigned flags), (out, at, flags),
        Give(out, at))
RUNTIME(cudaMemPrefetchAsync, 12020,
        (const void* at, size_t bytes, cudaMemLocation to, unsigned flags, cudaStream_t stream),
        (at, bytes, to, flags, stream), Prefetch(at, to.type == cudaMemLocationTypeDevice, stream))

RUNTIME(cudaMemcpy, 3020, (void* to, const void* from, size_t bytes, cudaMemcpyKind kind),
        (to, from, bytes, kind), Move(to, from, bytes, kind))
RUNTIME(cudaMemcpyAsync, 3020,
        (void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream),
        (to, from, bytes, kind, stream), Move(to, from, bytes, kind, stream))
RUNTIME(cudaMemcpyToSymbol, 3020,
        (const void* to, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind),
        (to, from, bytes, offset, kind), Move(At(to, offset), from, bytes, kind))
RUNTIME(cudaMemcpyFromSymbol, 3020,
        (void* to, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind),
        (to, from, bytes, offset, kind), Move(to, At(from, offset), bytes, kind))
RUNTIME(cudaMemcpyToSymbolAsync, 3020,
        (const void* to, const void* from, size_t bytes, size_t at, cudaMemcpyKind k, cudaStream_t s),
        (to, from, bytes, at, k, s), Move(At(to, at), from, bytes, k, s))
RUNTIME(cudaMemcpyFromSymbolAsync, 3020,
        (void* to, const void* from, size_t bytes, size_t at, cudaMemcpyKind k, cudaStream_t s),
        (to, from, bytes, at, k, s), Move(to, At(from, at), bytes, k, s))
RUNTIME(cudaMemcpy2D, 3020,
        (void* to, size_t tp, const void* from, size_t fp, size_t w, size_t h, cudaMemcpyKind k),
        (to, tp, from, fp, w, h, k), Move(Rows(to, tp, from, fp, w, h)))
RUNTIME(cudaMemcpy2DAsync, 3020,
        (void* to, size_t tp, const void* from, size_t fp, size_t w, size_t h, cudaMemcpyKind k,
         cudaStream_t s),
        (to, tp, from, fp, w, h, k, s), Move(Rows(to, tp, from, fp, w, h), s))
RUNTIME(cudaMemcpyPeer, 4000, (void* to, int to_gpu, const void* from, int from_gpu, size_t bytes),
        (to, to_gpu, from, from_gpu, bytes),
        cuMemcpyPeer(Device(to), ContextOf(to_gpu), Device(from), ContextOf(from_gpu), bytes))
RUNTIME(cudaMemcpyPeerAsync, 4000,
        (void* to, int to_gpu, const void* from, int from_gpu, size_t bytes, cudaStream_t stream),
        (to, to_gpu, from, from_gpu, bytes, stream),
        cuMemcpyPeerAsync(Device(to), ContextOf(to_gpu), Device(from), ContextOf(from_gpu), bytes,
                          stream))
RUNTIME(cudaMemset, 3020, (void* to, int value, size_t bytes), (to, value, bytes),
        cuMemsetD8(Device(to), value, bytes))
RUNTIME(cudaMemsetAsync, 3020, (void* to, int value, size_t bytes, cudaStream_t stream),
        (to, value, bytes, stream), cuMemsetD8Async(Device(to), value, bytes, stream))

RUNTIME_LAUNCH(cudaLaunchKernel, 7000,
               (const void* f, dim3 grid, dim3 block, void** args, size_t shared, cudaStream_t s),
               (f, grid, block, args, shared, s), f, Run(f, grid, block, shared, s))
RUNTIME_LAUNCH(cudaLaunchCooperativeKernel, 9000,
               (const void* f, dim3 grid, dim3 block, void** args, size_t shared, cudaStream_t s),
               (f, grid, block, args, shared, s), f, Run(f, grid, block, shared, s))
RUNTIME_LAUNCH(cudaLaunchKernelExC, 11060, (const cudaLaunchConfig_t* c, const void* f, void** args),
               (c, f, args), f, Run(f, c->gridDim, c->blockDim, c->dynamicSmemBytes, c->stream))
RUNTIME(cudaLaunchHostFunc, 10000, (cudaStream_t stream, cudaHostFn_t function, void* argument),
        (stream, function, argument), OnHost(stream, function, argument))
RUNTIME(cudaStreamAddCallback, 5000,
        (cudaStream_t stream, cudaStreamCallback_t function, void* argument, unsigned flags),
        (stream, function, argument, flags),
        Submit(stream, {0, [=] { function(stream, cudaSuccess, argument); }, [](const Slot&) {}}))
RUNTIME(cudaFuncGetAttributes, 3020, (cudaFuncAttributes* out, const void* f), (out, f), Describe(out))
RUNTIME(cudaFuncSetCacheConfig, 3020, (const void* f, cudaFuncCache config), (f, config), 0)
RUNTIME(cudaOccupancyMaxActiveBlocksPerMultiprocessor, 6050,
        (int* out, const void* f, int threads, size_t shared), (out, f, threads, shared),
        Give(out, BlocksPerSm(threads)))
RUNTIME(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, 7000,
        (int* out, const void* f, int threads, size_t shared, unsigned flags),
        (out, f, threads, shared, flags), Give(out, BlocksPerSm(threads)))
RUNTIME(cudaFuncSetAttribute, 9000, (const void* f, cudaFuncAttribute which, int value),
        (f, which, value), 0)

RUNTIME(cudaStreamCreate, 3020, (cudaStream_t* out), (out), CreateStream(out, 0))
RUNTIME(cudaStreamCreateWithFlags, 5000, (cudaStream_t* out, unsigned flags), (out, flags),
        CreateStream(out, flags))
RUNTIME(cudaStreamCreateWithPriority, 5050, (cudaStream_t* out, unsigned flags, int priority),
        (out, flags, priority), CreateStream(out, flags))
RUNTIME(cudaStreamDestroy, 5050, (cudaStream_t stream), (stream), 0)
RUNTIME(cudaStreamSynchronize, 3020, (cudaStream_t stream), (stream), cuStreamSynchronize(stream))
RUNTIME(cudaStreamQuery, 3020, (cudaStream_t stream), (stream), SyncStream(stream, false))
RUNTIME(cudaStreamWaitEvent, 3020, (cudaStream_t stream, cudaEvent_t event, unsigned flags),
        (stream, event, flags), WaitForEvent(stream, event))
RUNTIME(cudaEventCreate, 3020, (cudaEvent_t* out), (out), CreateEvent(out))
RUNTIME(cudaEventCreateWithFlags, 3020, (cudaEvent_t* out, unsigned flags), (out, flags),
        CreateEvent(out))
RUNTIME(cudaEventDestroy, 3020, (cudaEvent_t event), (event), 0)
RUNTIME(cudaEventRecord, 3020, (cudaEvent_t event, cudaStream_t stream), (event, stream),
        RecordEvent(event, stream))
RUNTIME(cudaEventRecordWithFlags, 11010, (cudaEvent_t event, cudaStream_t stream, unsigned flags),
        (event, stream, flags), RecordEvent(event, stream))
RUNTIME(cudaEventSynchronize, 3020, (cudaEvent_t event), (event), SyncEvent(event, true))
RUNTIME(cudaEventQuery, 3020, (cudaEvent_t event), (event), SyncEvent(event, false))
RUNTIME(cudaEventElapsedTime, 12080, (float* ms, cudaEvent_t start, cudaEvent_t end),
        (ms, start, end), ElapsedMs(ms, start, end))

RUNTIME(cudaStreamBeginCapture, 10000, (cudaStream_t stream, cudaStreamCaptureMode mode),
        (stream, mode), cuStreamBeginCapture(stream, static_cast<CUstreamCaptureMode>(mode)))
RUNTIME(cudaStreamEndCapture, 10000, (cudaStream_t stream, cudaGraph_t* graph), (stream, graph),
        cuStreamEndCapture(stream, graph))
RUNTIME(cudaStreamIsCapturing, 10000, (cudaStream_t stream, cudaStreamCaptureStatus* status),
        (stream, status), Give(status, IsCapturing(stream)))
RUNTIME(cudaGraphCreate, 10000, (cudaGraph_t* out, unsigned flags), (out, flags), CreateGraph(out))
RUNTIME(cudaGraphAddKernelNode, 10000,
        (cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count,
         const cudaKernelNodeParams* k),
        (node, graph, after, count, k),
        AddNode(node, graph,
                KernelWork(FunctionOf(k->func), k->gridDim, k->blockDim, k->sharedMemBytes)))
RUNTIME(cudaGraphAddMemcpyNode1D, 11010,
        (cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count,
         void* to, const void* from, size_t bytes, cudaMemcpyKind kind),
        (node, graph, after, count, to, from, bytes, kind),
        AddNode(node, graph, CopyWork(to, from, bytes, true)))
RUNTIME(cudaGraphAddMemsetNode, 10000,
        (cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count,
         const cudaMemsetParams* m),
        (node, graph, after, count, m),
        AddNode(node, graph, MemsetWork(m->dst, m->value, m->elementSize, m->width, true)))
RUNTIME(cudaGraphInstantiate, 12000,
        (cudaGraphExec_t* out, cudaGraph_t graph, unsigned long long flags), (out, graph, flags),
        Instantiate(out, graph))
RUNTIME(cudaGraphInstantiateWithFlags, 11040,
        (cudaGraphExec_t* out, cudaGraph_t graph, unsigned long long flags), (out, graph, flags),
        Instantiate(out, graph))
RUNTIME(cudaGraphLaunch, 10000, (cudaGraphExec_t graph, cudaStream_t stream), (graph, stream),
        cuGraphLaunch(graph, stream))
RUNTIME(cudaGraphDestroy, 10000, (cudaGraph_t graph), (graph), 0)
RUNTIME(cudaGraphExecDestroy, 10000, (cudaGraphExec_t graph), (graph), 0)
// clang-format on
