#include "libprof/counters/counter_access.h"

namespace prof {
namespace {

// Many refusals come as a vague error, and only this call tells the configuration at fault.
CUptiResult ConfigurationAtFault(const CuptiApi& api, uint32_t device) {
  CallChain calls(api);
  auto params = PROF_PARAMS(CUpti_Profiler_DeviceSupported_Params, api);
  params.cuDevice = static_cast<CUdevice>(device);
  params.api = CUPTI_PROFILER_RANGE_PROFILING;
  if (!PROF_CALL(calls, cuptiProfilerDeviceSupported, params)) return CUPTI_SUCCESS;
  const auto refuses = [](CUpti_Profiler_Support_Level level) {
    return level == CUPTI_PROFILER_CONFIGURATION_UNSUPPORTED ||
           level == CUPTI_PROFILER_CONFIGURATION_DISABLED;
  };
  if (refuses(params.vGpu)) return CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED;
  if (refuses(params.wsl)) return CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED;
  if (refuses(params.confidentialCompute)) return CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED;
  return CUPTI_SUCCESS;
}

std::string Line(const std::string& cause, const char* remedy) {
  return cause + "; tracing continues without them. " + remedy;
}

// Empty for an error with no known cause.
std::string Explain(CUptiResult result) {
  switch (result) {
    case CUPTI_ERROR_API_NOT_IMPLEMENTED:
      return Line("GPU counters need the CUPTI of CUDA 12.6 Update 2 or later",
                  "Upgrade the one that the program loads, or set LIBPROF_CUPTI.");
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
      return Line("no permission to read GPU counters",
                  "Run with CAP_SYS_ADMIN, or see `prof doctor` for the driver setting.");
    case CUPTI_ERROR_HARDWARE_BUSY:
    case CUPTI_ERROR_DISABLED:
      return Line("the GPU's counters are busy",
                  "Stop the other profiler, or run `dcgmi profile --pause`.");
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
      return Line("this vGPU does not allow counters",
                  "Ask its administrator to enable profiling for the VM.");
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
      return Line("confidential computing does not allow counters",
                  "Use a GPU on which it is off, or in its developer mode.");
    case CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED:
      return Line("this MIG instance does not allow counters",
                  "Use a whole GPU, or a GPU instance with a single compute instance.");
    case CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED:
      return Line("this WSL2 setup does not allow counters",
                  "Use driver 525 or later, and allow them in the NVIDIA Control Panel's developer "
                  "settings.");
    default:
      return "";
  }
}

}  // namespace

void StartProfiler(CallChain& calls) {
  auto params = PROF_PARAMS(CUpti_Profiler_Initialize_Params, pPriv);
  // Older releases have this function too, but not the rest.
  const bool usable = calls.api().cuptiRangeProfilerEnable != nullptr;
  calls.Call("cuptiProfilerInitialize", usable ? calls.api().cuptiProfilerInitialize : nullptr,
             params);
}

std::string ChipName(CallChain& calls, uint32_t device) {
  auto params = PROF_PARAMS(CUpti_Device_GetChipName_Params, pChipName);
  params.deviceIndex = device;
  const bool named =
      PROF_CALL(calls, cuptiDeviceGetChipName, params) && params.pChipName != nullptr;
  return named ? params.pChipName : "";
}

std::vector<uint8_t> CounterAvailability(CallChain& calls, CUcontext context) {
  auto params =
      PROF_PARAMS(CUpti_Profiler_GetCounterAvailability_Params, pCounterAvailabilityImage);
  params.ctx = context;
  PROF_CALL(calls, cuptiProfilerGetCounterAvailability, params);
  std::vector<uint8_t> image(params.counterAvailabilityImageSize);
  params.pCounterAvailabilityImage = image.data();
  PROF_CALL(calls, cuptiProfilerGetCounterAvailability, params);
  return image;
}

std::string ExplainRefusal(const CallChain& calls, uint32_t device) {
  std::string line = Explain(calls.result());
  if (line.empty()) line = Explain(ConfigurationAtFault(calls.api(), device));
  if (!line.empty()) return line;
  return Line("cannot read GPU counters, as " + calls.Describe(),
              "They do not work under MPS; otherwise run `prof doctor`.");
}

bool IsBusy(const CallChain& calls) {
  return calls.result() == CUPTI_ERROR_HARDWARE_BUSY || calls.result() == CUPTI_ERROR_DISABLED;
}

}  // namespace prof
