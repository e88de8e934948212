#include "tests/e2e/programs/scenario.h"

#include <nvtx3/nvToolsExt.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <thread>

namespace scenario {
namespace {

auto& Scenarios() {
  static std::map<std::string, void (*)(const Arguments&)> scenarios;
  return scenarios;
}

}  // namespace

bool Register(const char* name, void (*body)(const Arguments&)) {
  return Scenarios().emplace(name, body).second;
}

void Expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "scenario: expected %s\n", what);
  std::abort();
}

void Launch(const char* kernel, int count, unsigned blocks) {
  CUfunction function = nullptr;
  // Like a real program's, these calls may fail at exit, and that is no fault.
  if (cuInit(0) != CUDA_SUCCESS || cuModuleGetFunction(&function, nullptr, kernel) != CUDA_SUCCESS)
    return;
  for (int i = 0; i < count; ++i)
    cuLaunchKernel(function, blocks, 1, 1, 64, 1, 1, 0, nullptr, nullptr, nullptr);
}

void LaunchAndSync(const char* kernel, int count) {
  Launch(kernel, count);
  cuCtxSynchronize();
}

void Ranges(const char* name, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    nvtxRangePushA(name);
    nvtxRangePop();
  }
}

void InThreads(int count, const std::function<void(int)>& body) {
  // NVTX's own start-up races with other threads' calls, harmlessly but not for TSan.
  nvtxInitialize(nullptr);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back(body, i);
}

void SleepMs(int ms) { std::this_thread::sleep_for(std::chrono::milliseconds(ms)); }

void Say(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

void Linger() {
  Say("ready");
  while (std::getchar() != EOF) {
  }
}

}  // namespace scenario

int main(int argc, char** argv) {
  EXPECT(argc > 1 && scenario::Scenarios().contains(argv[1]));
  scenario::Scenarios()[argv[1]]({argv + 2, argv + argc});
}
