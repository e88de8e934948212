// libcuda's functions.
#include <cuda.h>
#include <cudaProfiler.h>

#include <cstdio>
#include <deque>
#include <map>
#include <mutex>

#include "tests/sim/calls.h"
#include "tests/sim/faults.h"
#include "tests/sim/gpu.h"
#include "tests/sim/streams.h"

using namespace simgpu;  // NOLINT(google-build-using-namespace): this file is their C face.

// Defines `name`, given with its version suffix. `arguments` fill its callback's parameters.
#define DRIVER_LAUNCH(name, parameters, arguments, symbol, ...)                               \
  CUresult name parameters {                                                                  \
    const name##_params params{SPREAD arguments};                                             \
    return static_cast<CUresult>(TraceCall(                                                   \
        {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name, #name, &params, symbol}, \
        [&]() -> int { return __VA_ARGS__; }));                                               \
  }
#define SPREAD(...) __VA_ARGS__
#define DRIVER(name, parameters, arguments, ...) \
  DRIVER_LAUNCH(name, parameters, arguments, nullptr, __VA_ARGS__)

namespace {

// CUPTI declares no parameters for functions that have none.
struct cuCtxSynchronize_params {};  // NOLINT(readability-identifier-naming)
using cuProfilerStart_params = cuCtxSynchronize_params;
using cuProfilerStop_params = cuCtxSynchronize_params;

void* Host(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

void** Out(CUdeviceptr* address) { return reinterpret_cast<void**>(address); }

template <typename To, typename Value>
int Give(To* out, Value value) {
  if (out == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *out = value;
  return CUDA_SUCCESS;
}

CUfunction NewFunction(const char* symbol) {
  static std::mutex mutex;
  static auto& functions = *new std::deque<CUfunc_st>();
  const std::lock_guard lock(mutex);
  functions.emplace_back().symbol = symbol;
  return &functions.back();
}

const char* SymbolOf(CUfunction function) {
  return function == nullptr ? nullptr : function->symbol.c_str();
}

int OpenContext(CUcontext* context, CUdevice device) {
  const int error = SetCurrentDevice(device);
  return error != 0 ? error : Give(context, ContextOf(device));
}

const char* Describe(int error) {
  static const auto& texts = *new std::map<int, const char*>{
      {0, "no error"},         {1, "invalid argument"},
      {2, "out of memory"},    {3, "not initialized"},
      {4, "shutting down"},    {100, "no device"},
      {101, "invalid device"}, {400, "invalid handle"},
      {600, "not ready"},      {900, "not permitted while capturing"}};
  return texts.contains(error) ? texts.at(error) : "error on the simulated GPU";
}

int AfterDevice(const std::function<int()>& then) {
  WaitForDevice();
  return then ? then() : 0;
}

}  // namespace

CUresult cuInit(unsigned /*flags*/) { return static_cast<CUresult>(Initialize()); }

CUresult cuDriverGetVersion(int* version) {
  return static_cast<CUresult>(Give(version, Setting("SIMGPU_DRIVER_VERSION", CUDA_VERSION)));
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  return static_cast<CUresult>(Give(text, Describe(error)));
}

CUresult cuGetErrorName(CUresult error, const char** text) { return cuGetErrorString(error, text); }

// clang-format off
DRIVER(cuDeviceGetCount, (int* count), (count), Give(count, DeviceCount()))
DRIVER(cuDeviceGet, (CUdevice* device, int index), (device, index),
       index >= 0 && index < DeviceCount() ? Give(device, index) : CUDA_ERROR_INVALID_DEVICE)
DRIVER(cuDeviceGetName, (char* name, int size, CUdevice device), (name, size, device),
       std::snprintf(name, size, "%s", kDeviceName) < 0)
DRIVER(cuDeviceGetAttribute, (int* value, CUdevice_attribute which, CUdevice device),
       (value, which, device), Give(value, Attribute(which)))
DRIVER(cuDeviceTotalMem_v2, (size_t* bytes, CUdevice device), (bytes, device),
       Give(bytes, kMemoryBytes))

DRIVER(cuCtxCreate_v4, (CUcontext* context, CUctxCreateParams* how, unsigned flags, CUdevice device),
       (context, how, flags, device), OpenContext(context, device))
DRIVER(cuDevicePrimaryCtxRetain, (CUcontext* context, CUdevice device), (context, device),
       OpenContext(context, device))
DRIVER(cuCtxDestroy_v2, (CUcontext context), (context), AfterDevice({}))
DRIVER(cuDevicePrimaryCtxRelease_v2, (CUdevice device), (device), AfterDevice({}))
DRIVER(cuDevicePrimaryCtxReset_v2, (CUdevice device), (device), AfterDevice({}))
DRIVER(cuCtxSetCurrent, (CUcontext context), (context), SetCurrentDevice(DeviceOf(context)))
DRIVER(cuCtxPushCurrent_v2, (CUcontext context), (context), SetCurrentDevice(DeviceOf(context)))
DRIVER(cuCtxPopCurrent_v2, (CUcontext* out), (out), out == nullptr ? 0 : Give(out, CurrentContext()))
DRIVER(cuCtxGetCurrent, (CUcontext* context), (context), Give(context, CurrentContext()))
DRIVER(cuCtxGetDevice, (CUdevice* device), (device), Give(device, CurrentDevice()))
DRIVER(cuCtxSynchronize, (), (), SyncDevice())
DRIVER(cuProfilerStart, (), (), 0)
DRIVER(cuProfilerStop, (), (), 0)

// A module holds any function that is asked of it.
DRIVER(cuModuleLoad, (CUmodule* module, const char* path), (module, path),
       Give(module, reinterpret_cast<CUmodule>(CurrentContext())))
DRIVER(cuModuleLoadData, (CUmodule* module, const void* image), (module, image),
       Give(module, reinterpret_cast<CUmodule>(CurrentContext())))
DRIVER(cuModuleLoadDataEx,
       (CUmodule* module, const void* image, unsigned count, CUjit_option* options, void** values),
       (module, image, count, options, values), cuModuleLoadData(module, image))
DRIVER(cuModuleUnload, (CUmodule module), (module), 0)
DRIVER(cuModuleGetFunction, (CUfunction* function, CUmodule module, const char* name),
       (function, module, name), Give(function, NewFunction(name)))
DRIVER(cuFuncGetAttribute, (int* value, CUfunction_attribute which, CUfunction function),
       (value, which, function), Give(value, which == CU_FUNC_ATTRIBUTE_NUM_REGS ? kRegisters : 0))
DRIVER_LAUNCH(cuLaunchKernel,
              (CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
               unsigned bz, unsigned shared, CUstream stream, void** args, void** extra),
              (f, gx, gy, gz, bx, by, bz, shared, stream, args, extra), SymbolOf(f),
              Launch(f, {gx, gy, gz}, {bx, by, bz}, shared, stream))
DRIVER_LAUNCH(cuLaunchKernelEx, (const CUlaunchConfig* c, CUfunction f, void** args, void** extra),
              (c, f, args, extra), SymbolOf(f),
              Launch(f, {c->gridDimX, c->gridDimY, c->gridDimZ},
                     {c->blockDimX, c->blockDimY, c->blockDimZ}, c->sharedMemBytes, c->hStream))

DRIVER(cuMemAlloc_v2, (CUdeviceptr* out, size_t bytes), (out, bytes),
       Allocate(Out(out), bytes, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE))
DRIVER(cuMemAllocManaged, (CUdeviceptr* out, size_t bytes, unsigned flags), (out, bytes, flags),
       Allocate(Out(out), bytes, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED))
DRIVER(cuMemAllocHost_v2, (void** out, size_t bytes), (out, bytes),
       Allocate(out, bytes, CUPTI_ACTIVITY_MEMORY_KIND_PINNED))
DRIVER(cuMemHostAlloc, (void** out, size_t bytes, unsigned flags), (out, bytes, flags),
       Allocate(out, bytes, CUPTI_ACTIVITY_MEMORY_KIND_PINNED))
DRIVER(cuMemGetInfo_v2, (size_t* free, size_t* total), (free, total),
       Give(free, kMemoryBytes) + Give(total, kMemoryBytes))
DRIVER(cuMemFree_v2, (CUdeviceptr at), (at), AfterDevice([&] { return Free(Host(at)); }))
DRIVER(cuMemFreeHost, (void* at), (at), AfterDevice([&] { return Free(at); }))

DRIVER(cuMemcpy, (CUdeviceptr to, CUdeviceptr from, size_t bytes), (to, from, bytes),
       Copy(Host(to), Host(from), bytes, nullptr, false))
DRIVER(cuMemcpyHtoD_v2, (CUdeviceptr to, const void* from, size_t bytes), (to, from, bytes),
       Copy(Host(to), from, bytes, nullptr, false))
DRIVER(cuMemcpyDtoH_v2, (void* to, CUdeviceptr from, size_t bytes), (to, from, bytes),
       Copy(to, Host(from), bytes, nullptr, false))
DRIVER(cuMemcpyDtoD_v2, (CUdeviceptr to, CUdeviceptr from, size_t bytes), (to, from, bytes),
       Copy(Host(to), Host(from), bytes, nullptr, false))
DRIVER(cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream),
       (to, from, bytes, stream), Copy(Host(to), Host(from), bytes, stream, true))
DRIVER(cuMemcpyHtoDAsync_v2, (CUdeviceptr to, const void* from, size_t bytes, CUstream stream),
       (to, from, bytes, stream), Copy(Host(to), from, bytes, stream, true))
DRIVER(cuMemcpyDtoHAsync_v2, (void* to, CUdeviceptr from, size_t bytes, CUstream stream),
       (to, from, bytes, stream), Copy(to, Host(from), bytes, stream, true))
DRIVER(cuMemcpyDtoDAsync_v2, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream),
       (to, from, bytes, stream), Copy(Host(to), Host(from), bytes, stream, true))
DRIVER(cuMemcpyPeer, (CUdeviceptr to, CUcontext a, CUdeviceptr from, CUcontext b, size_t bytes),
       (to, a, from, b, bytes), Copy(Host(to), Host(from), bytes, nullptr, false))
DRIVER(cuMemcpyPeerAsync,
       (CUdeviceptr to, CUcontext a, CUdeviceptr from, CUcontext b, size_t bytes, CUstream stream),
       (to, a, from, b, bytes, stream), Copy(Host(to), Host(from), bytes, stream, true))
DRIVER(cuMemcpy2D_v2, (const CUDA_MEMCPY2D* rows), (rows), CopyRows(*rows, nullptr, false))
DRIVER(cuMemcpy2DAsync_v2, (const CUDA_MEMCPY2D* rows, CUstream stream), (rows, stream),
       CopyRows(*rows, stream, true))
DRIVER(cuMemsetD8_v2, (CUdeviceptr to, unsigned char value, size_t count), (to, value, count),
       Fill(Host(to), value, 1, count, nullptr, false))
DRIVER(cuMemsetD32_v2, (CUdeviceptr to, unsigned value, size_t count), (to, value, count),
       Fill(Host(to), value, 4, count, nullptr, false))
DRIVER(cuMemsetD8Async, (CUdeviceptr to, unsigned char value, size_t count, CUstream stream),
       (to, value, count, stream), Fill(Host(to), value, 1, count, stream, true))

DRIVER(cuStreamCreate, (CUstream* stream, unsigned flags), (stream, flags),
       CreateStream(stream, flags))
DRIVER(cuStreamDestroy_v2, (CUstream stream), (stream), 0)
DRIVER(cuStreamSynchronize, (CUstream stream), (stream), SyncStream(stream, true))
DRIVER(cuStreamQuery, (CUstream stream), (stream), SyncStream(stream, false))
DRIVER(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags), (stream, event, flags),
       WaitForEvent(stream, event))
DRIVER(cuEventCreate, (CUevent* event, unsigned flags), (event, flags), CreateEvent(event))
DRIVER(cuEventDestroy_v2, (CUevent event), (event), 0)
DRIVER(cuEventRecord, (CUevent event, CUstream stream), (event, stream), RecordEvent(event, stream))
DRIVER(cuEventSynchronize, (CUevent event), (event), SyncEvent(event, true))
DRIVER(cuEventQuery, (CUevent event), (event), SyncEvent(event, false))
DRIVER(cuEventElapsedTime_v2, (float* ms, CUevent start, CUevent end), (ms, start, end),
       ElapsedMs(ms, start, end))

DRIVER(cuStreamBeginCapture_v2, (CUstream stream, CUstreamCaptureMode mode), (stream, mode),
       BeginCapture(stream))
DRIVER(cuStreamIsCapturing, (CUstream stream, CUstreamCaptureStatus* status), (stream, status),
       Give(status, IsCapturing(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE))
DRIVER(cuStreamEndCapture, (CUstream stream, CUgraph* graph), (stream, graph),
       EndCapture(stream, graph))
DRIVER(cuGraphInstantiateWithFlags, (CUgraphExec* out, CUgraph graph, unsigned long long flags),
       (out, graph, flags), Instantiate(out, graph))
DRIVER(cuGraphLaunch, (CUgraphExec graph, CUstream stream), (graph, stream),
       LaunchGraph(graph, stream))
DRIVER(cuGraphDestroy, (CUgraph graph), (graph), 0)
DRIVER(cuGraphExecDestroy, (CUgraphExec graph), (graph), 0)
// clang-format on
