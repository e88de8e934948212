#include "tools/parallel/threads.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <future>
#include <vector>

namespace prof {
namespace {

constexpr int kMostThreads = 256;

// Threads of parallel loops, besides the one that began the outermost.
std::atomic<size_t> helpers_at_work = 0;

bool HireHelper() {
  if (++helpers_at_work < ThreadCount()) return true;
  --helpers_at_work;
  return false;
}

}  // namespace

size_t ThreadCount() {
  static const int kCount = [] {
    const char* wanted = std::getenv("PROF_THREADS");
    if (wanted != nullptr && std::atoi(wanted) > 0) return std::atoi(wanted);
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : kMostThreads;
  }();
  return std::min(kCount, kMostThreads);
}

void ForEachInParallel(size_t count, const std::function<void(size_t)>& body) {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t index = next++; index < count; index = next++) body(index);
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < count && HireHelper()) {
    // Deferred, where the system has no thread to give.
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, [&] {
      const struct Leaving {
        ~Leaving() { --helpers_at_work; }
      } leaving;
      work();
    }));
  }
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace prof
