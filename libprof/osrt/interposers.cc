// libprof_osrt.so: times the libc calls that can block, for whoever listens.
//
// Every one takes at most six integers or pointers, and returns one. So a single signature passes
// them all on, the variadic open() too. No frame here has a destructor or is noexcept, so thread
// cancellation unwinds straight through.
#include <dlfcn.h>

#include <atomic>
#include <cerrno>

#include "libprof/base/os_hooks.h"

namespace prof {
namespace {

using Word = uintptr_t;
using Function = Word (*)(Word, ...);

// clang-format off
#define PROF_BLOCKING_CALLS(X) \
  X(accept) X(accept4) X(clock_nanosleep) X(close) X(connect) X(epoll_pwait) X(epoll_wait) \
  X(fclose) X(fdatasync) X(fflush) X(fgets) X(flock) X(fopen) X(fopen64) X(fread) X(fsync) \
  X(fwrite) X(getaddrinfo) X(getdelim) X(getline) X(msync) X(nanosleep) X(open) X(open64) \
  X(openat) X(openat64) X(poll) X(ppoll) X(pread) X(pread64) X(preadv) X(preadv64) X(pselect) \
  X(pthread_barrier_wait) X(pthread_cond_clockwait) X(pthread_join) X(pthread_mutex_clocklock) \
  X(pthread_mutex_timedlock) X(pthread_rwlock_rdlock) X(pthread_rwlock_wrlock) X(pwrite) \
  X(pwrite64) X(pwritev) X(pwritev64) X(read) X(readv) X(recv) X(recvfrom) X(recvmsg) X(select) \
  X(sem_clockwait) X(sem_timedwait) X(sem_wait) X(send) X(sendfile) X(sendfile64) X(sendmsg) \
  X(sendto) X(sleep) X(usleep) X(waitpid) X(write) X(writev) \
  X(fstatat) X(fstatat64) X(lstat) X(lstat64) X(opendir) X(readdir) X(readdir64) X(stat) X(stat64) \
  X(statx) X(system) X(wait) X(wait4) X(waitid)

// What _FORTIFY_SOURCE turns some of them into.
#define PROF_CHECKED_CALLS(X) \
  X(fgets) X(fread) X(poll) X(ppoll) X(pread) X(pread64) X(read) X(recv) X(recvfrom)
// clang-format on
#define PROF_OPEN_CALLS(X) X(open) X(open64) X(openat) X(openat64)

// These two have an older version on x86-64, for another layout. exports.map gives ours the newer
// one, so programs built for the older go straight to libc.
#define PROF_CONDITION_CALLS(X) X(pthread_cond_timedwait) X(pthread_cond_wait)

std::atomic<const OsListener*> listener = nullptr;
// Not dynamic TLS, whose first use allocates.
__attribute__((tls_model("initial-exec"))) thread_local int muted = 0;

struct Target {
  Function Get() {
    Function function = found.load(std::memory_order_relaxed);
    if (function != nullptr) return function;
    const int saved_errno = errno;
    void* address = version == nullptr ? nullptr : dlvsym(RTLD_NEXT, symbol, version);
    function = reinterpret_cast<Function>(address == nullptr ? dlsym(RTLD_NEXT, symbol) : address);
    errno = saved_errno;
    found.store(function, std::memory_order_relaxed);
    return function;
  }

  const char* name;
  const char* symbol = name;
  const char* version = nullptr;
  std::atomic<Function> found = nullptr;
};

#ifdef __x86_64__
constexpr const char* kConditionVersion = "GLIBC_2.3.2";
#else
constexpr const char* kConditionVersion = nullptr;
#endif

#define PROF_TARGET(name) constinit Target real_##name{#name};
#define PROF_CHECKED_TARGET(name) constinit Target checked_##name{#name, "__" #name "_chk"};
#define PROF_OPEN_TARGET(name) constinit Target checked_##name{#name, "__" #name "_2"};
#define PROF_CONDITION_TARGET(name) constinit Target real_##name{#name, #name, kConditionVersion};
PROF_BLOCKING_CALLS(PROF_TARGET)
PROF_CHECKED_CALLS(PROF_CHECKED_TARGET)
PROF_OPEN_CALLS(PROF_OPEN_TARGET)
PROF_CONDITION_CALLS(PROF_CONDITION_TARGET)
PROF_TARGET(pthread_mutex_lock)

int64_t NowNs(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

Word Timed(Target& target, Word a, Word b, Word c, Word d, Word e, Word f) {
  const Function function = target.Get();
  const OsListener* const current = listener.load(std::memory_order_acquire);
  if (current == nullptr || muted > 0) return function(a, b, c, d, e, f);
  const int64_t start_ns = NowNs(current->clock);
  const Word result = function(a, b, c, d, e, f);
  const int saved_errno = errno;
  const int64_t end_ns = NowNs(current->clock);
  // Recording may have stopped meanwhile, or this may be a forked child.
  if (end_ns - start_ns >= current->threshold_ns &&
      listener.load(std::memory_order_relaxed) == current)
    current->on_call(current->context, target.name, start_ns, end_ns);
  errno = saved_errno;
  return result;
}

// Ahead of use, since dlsym() is not safe in a signal handler. Earlier constructors look up their
// own.
__attribute__((constructor)) void FindTargets() {
#define PROF_FIND(name) real_##name.Get();
#define PROF_FIND_CHECKED(name) checked_##name.Get();
  PROF_BLOCKING_CALLS(PROF_FIND)
  PROF_CHECKED_CALLS(PROF_FIND_CHECKED)
  PROF_CONDITION_CALLS(PROF_FIND)
  PROF_FIND(pthread_mutex_lock)
  PROF_OPEN_CALLS(PROF_FIND_CHECKED)
  dlerror();
}

}  // namespace

#define PROF_STAND_IN(function, symbol, target)                      \
  __attribute__((visibility("default")))                             \
  Word function(Word, Word, Word, Word, Word, Word) __asm__(symbol); \
  Word function(Word a, Word b, Word c, Word d, Word e, Word f) {    \
    return Timed(target, a, b, c, d, e, f);                          \
  }
#define PROF_PLAIN(name) PROF_STAND_IN(Plain_##name, #name, real_##name)
#define PROF_CHECKED(name) PROF_STAND_IN(Checked_##name, "__" #name "_chk", checked_##name)
#define PROF_OPEN(name) PROF_STAND_IN(Checked_##name, "__" #name "_2", checked_##name)
PROF_BLOCKING_CALLS(PROF_PLAIN)
PROF_CONDITION_CALLS(PROF_PLAIN)
PROF_CHECKED_CALLS(PROF_CHECKED)
PROF_OPEN_CALLS(PROF_OPEN)

// Most locks are free, which glibc marks with a first word of 0, and are not worth two readings of
// the clock. Asking pthread_mutex_trylock() instead can leave a broken robust mutex locked.
__attribute__((visibility("default"))) Word LockMutex(int* mutex) __asm__("pthread_mutex_lock");
Word LockMutex(int* mutex) {
  const auto word = reinterpret_cast<Word>(mutex);
  return __atomic_load_n(mutex, __ATOMIC_RELAXED) == 0
             ? real_pthread_mutex_lock.Get()(word)
             : Timed(real_pthread_mutex_lock, word, 0, 0, 0, 0, 0);
}

}  // namespace prof

void prof_osrt_listen(const prof::OsListener* listener) { prof::listener = listener; }

void prof_osrt_mute(int change) { prof::muted += change; }
