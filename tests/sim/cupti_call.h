#pragma once

#include <cupti.h>
#include <unistd.h>

#include <string_view>
#include <type_traits>

#include "tests/sim/calls.h"
#include "tests/sim/faults.h"
#include "tests/sim/gpu.h"

namespace simgpu {

// The rules and injected faults of every CUPTI function. `body` returns a CUptiResult, or nothing.
template <typename Body>
CUptiResult CuptiCall(const char* name, Body body) {
  Require(DriverPid() != 0, "CUPTI is used only after the driver has called in");
  Require(DriverPid() == getpid(), "a forked child does not call its parent's CUPTI");
  Require(Availability() != CUDA_ERROR_DEINITIALIZED, "CUPTI is not used after CUDA's teardown");
  const std::string_view function = name;
  Require(!HasFinalized() || function == "cuptiActivityGetNextRecord" ||
              function == "cuptiGetCallbackName",
          "CUPTI is left alone after a fatal error");
  if (const int fault = InjectedFault(name)) return static_cast<CUptiResult>(fault);
  if constexpr (std::is_void_v<decltype(body())>) {
    body();
    return CUPTI_SUCCESS;
  } else {
    return body();
  }
}

}  // namespace simgpu
