// Scenarios that stand in for the allocator and for locks, to see how libprof.so uses them.
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

#include <cstdio>
#include <cstring>
#include <fstream>
#include <thread>
#include <tuple>
#include <utility>

#include "tests/e2e/programs/scenario.h"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-*): these are glibc's names.
extern "C" void* __libc_malloc(size_t bytes);
extern "C" void* __libc_calloc(size_t count, size_t bytes);
extern "C" void __libc_free(void* memory);

namespace {

thread_local bool counting = false;
thread_local bool marks_in_free = false;
int calls = 0;

void CountIfOurs(const void* caller) {
  if (!counting) return;
  counting = false;
  Dl_info object{};
  if (dladdr(caller, &object) != 0 && std::strstr(object.dli_fname, "libprof.so") != nullptr)
    ++calls;
  counting = true;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" void* malloc(size_t bytes) noexcept {
  CountIfOurs(__builtin_return_address(0));
  return __libc_malloc(bytes);
}

extern "C" void* calloc(size_t count, size_t bytes) noexcept {
  CountIfOurs(__builtin_return_address(0));
  return __libc_calloc(count, bytes);
}

extern "C" void free(void* memory) noexcept {
  if (std::exchange(marks_in_free, false)) {
    nvtxMarkA("free");
    marks_in_free = true;
  }
  __libc_free(memory);
}

extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  static int (*real)(pthread_mutex_t*) = nullptr;
  if (real == nullptr)
    real = reinterpret_cast<decltype(real)>(dlsym(RTLD_NEXT, "pthread_mutex_lock"));
  CountIfOurs(__builtin_return_address(0));
  return real(mutex);
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier,readability-*)

// Prints how often it allocates or locks on a thread that launches and makes ranges.
SCENARIO(CountsOurCalls) {
  scenario::Ranges("first");
  scenario::LaunchAndSync("kernel");
  counting = true;
  scenario::Ranges("range", 10'000);
  scenario::LaunchAndSync("kernel", 2000);
  counting = false;
  std::printf("%d\n", calls);
}

// glibc frees a thread's memory after the last destructors of its keys.
SCENARIO(MarksWhileThreadsEnd) {
  for (int i = 0; i < 3; ++i) {
    std::thread([] {
      // Also gives glibc something to free.
      std::ignore = dlsym(RTLD_DEFAULT, "no such symbol");
      nvtxMarkA("running");
      static thread_local const struct Ending {
        ~Ending() { marks_in_free = true; }
      } kEnding;
    }).join();
  }
}

// Prints the anonymous memory, in KiB, that the first use of libprof adds.
SCENARIO(MeasuresTheFirstMark) {
  const auto resident_kib = [] {
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word && word != "RssAnon:";) continue;
    int kib = 0;
    status >> kib;
    return kib;
  };
  const int before_kib = resident_kib();
  nvtxMarkA("first");
  std::printf("%d\n", resident_kib() - before_kib);
}
