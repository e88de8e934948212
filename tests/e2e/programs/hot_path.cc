// Prints how often libprof.so allocates or locks on a thread that launches and makes ranges.
#include <dlfcn.h>
#include <pthread.h>

#include <cstdio>
#include <cstring>

#include "tests/e2e/programs/scenario.h"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-*): these are glibc's names.
extern "C" void* __libc_malloc(size_t bytes);
extern "C" void* __libc_calloc(size_t count, size_t bytes);

namespace {

thread_local bool counting = false;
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

extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  static int (*real)(pthread_mutex_t*) = nullptr;
  if (real == nullptr)
    real = reinterpret_cast<decltype(real)>(dlsym(RTLD_NEXT, "pthread_mutex_lock"));
  CountIfOurs(__builtin_return_address(0));
  return real(mutex);
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier,readability-*)

SCENARIO(CountsOurCalls) {
  scenario::Ranges("first");
  scenario::LaunchAndSync("kernel");
  counting = true;
  scenario::Ranges("range", 100'000);
  scenario::LaunchAndSync("kernel", 2000);
  counting = false;
  std::printf("%d\n", calls);
}
