// NVIDIA's libcupti asks for RTLD_DEEPBIND, which the sanitizers refuse.
#ifdef PROF_SANITIZED
#include <dlfcn.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" void* __interceptor_dlopen(const char* path, int flags);
extern "C" __attribute__((visibility("default"))) void* dlopen(const char* path,
                                                               int flags) noexcept {
  return __interceptor_dlopen(path, flags & ~RTLD_DEEPBIND);
}
#endif
