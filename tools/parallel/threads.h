#pragma once

#include <cstddef>
#include <functional>

namespace prof {

// PROF_THREADS, or else the cores that this process may use.
size_t ThreadCount();

// Calls `body` for each index, on all cores and in any order. An exception is passed on to the
// caller. Inside another such loop it takes only the cores that are free.
void ForEachInParallel(size_t count, const std::function<void(size_t)>& body);

template <typename... Tasks>
void InParallel(const Tasks&... tasks) {
  ForEachInParallel(sizeof...(tasks), [&](size_t wanted) {
    size_t index = 0;
    ((index++ == wanted ? void(tasks()) : void()), ...);
  });
}

}  // namespace prof
