#pragma once

#include <mutex>
#include <vector>

#include "libprof/cupti/cupti_api.h"
#include "libprof/record/logbook.h"
#include "proto/options.h"

namespace prof {

// Switches CUPTI's activity kinds on, and remembers which to switch off. Thread-safe.
class ActivityKinds {
 public:
  ActivityKinds(const CuptiApi& api, Logbook& logbook) : api_(api), logbook_(logbook) {}

  // Fails, with nothing left on, if kernels, copies or calls cannot be had. The absence of a lesser
  // kind is only noted. With `driver_is_up`, existing devices and contexts are reported too.
  MaybeError Enable(const Options& options, bool driver_is_up);

  // Needs an initialised driver. Does nothing unless Enable() is in force.
  void EnableMigrations();

  void DisableAll();

 private:
  struct Kind;

  MaybeError EnableOne(const Kind& kind, bool dump);

  const CuptiApi& api_;
  Logbook& logbook_;
  // Never held while calling CUPTI, whose callbacks take it.
  std::mutex mutex_;
  std::vector<CUpti_ActivityKind> enabled_;
};

}  // namespace prof
