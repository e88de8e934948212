// Whether a device's counters can be read, and what to do if not.
#pragma once

#include <string>
#include <vector>

#include "libprof/counters/profiler_call.h"

namespace prof {

// Both leave any failure in `calls`.
std::string ChipName(CallChain& calls, uint32_t device);
std::vector<uint8_t> CounterAvailability(CallChain& calls, CUcontext context);

// CUPTI's profiler must be started before either.
void StartProfiler(CallChain& calls);

// One line with the cause of the failure in `calls`, and its remedy.
std::string ExplainRefusal(const CallChain& calls, uint32_t device);

// Whether another user has the counters for now.
bool IsBusy(const CallChain& calls);

}  // namespace prof
