// Scenarios of a program that links libprof.
#include <nvtx3/nvToolsExt.h>

#include <cstdlib>

#include "prof/prof.h"
#include "tests/e2e/programs/scenario.h"

using scenario::LaunchAndSync;
using scenario::Ranges;

namespace {

void Work(const char* name) {
  nvtxRangePushA(name);
  LaunchAndSync(name, 5);
  nvtxRangePop();
}

}  // namespace

// Then runs its argument, if any, in a shell.
SCENARIO(NeverAsks) {
  Work("unasked");
  if (!arguments.empty()) EXPECT(std::system(arguments[0].c_str()) == 0);
}

SCENARIO(StartsBeforeCuda) {
  EXPECT(prof_start() == PROF_OK);
  Work("recorded");
}

SCENARIO(TwoWindows) {
  Work("before");
  EXPECT(prof_configure("output", "windows.%p.prof.zst") == PROF_OK);
  EXPECT(prof_start() == PROF_OK);
  Work("first");
  EXPECT(prof_stop() == PROF_OK);
  Work("between");
  scenario::SleepMs(300);
  EXPECT(prof_start() == PROF_OK);
  Work("second");
  EXPECT(prof_stop() == PROF_OK);
  Work("after");
  scenario::Linger();
}

SCENARIO(TwoTraces) {
  for (const char* name : {"one", "two"}) {
    EXPECT(prof_configure("output", (std::string(name) + ".prof.zst").c_str()) == PROF_OK);
    EXPECT(prof_start() == PROF_OK);
    Work(name);
    EXPECT(prof_stop() == PROF_OK);
  }
}

SCENARIO(Misuse) {
  const auto fails = [](prof_result result, prof_result expected) {
    EXPECT(result == expected);
    scenario::Say(prof_last_error());
  };
  EXPECT(prof_api_version() == PROF_API_VERSION);
  fails(prof_flush(), PROF_ERROR_WRONG_STATE);
  fails(prof_configure(nullptr, ""), PROF_ERROR_INVALID_ARGUMENT);
  fails(prof_configure("outptu", "x"), PROF_ERROR_INVALID_ARGUMENT);
  fails(prof_configure("trace", "gl"), PROF_ERROR_INVALID_ARGUMENT);
  EXPECT(prof_configure("output", "missing/x.prof.zst") == PROF_OK);
  fails(prof_start(), PROF_ERROR_OUTPUT);
  EXPECT(prof_configure("output", "x.prof.zst") == PROF_OK);
  EXPECT(prof_start() == PROF_OK);
  fails(prof_configure("output", "y"), PROF_ERROR_WRONG_STATE);
  Ranges("recovered");
}
