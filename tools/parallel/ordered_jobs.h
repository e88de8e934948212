#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "tools/parallel/threads.h"

namespace prof {

// Runs jobs on all cores, and gives their results in the order submitted. For one thread, which
// runs jobs too while it waits.
template <typename Result>
class OrderedJobs {
 public:
  ~OrderedJobs() {
    std::unique_lock lock(mutex_);
    ending_ = true;
    lock.unlock();
    changed_.notify_all();
    for (std::thread& worker : workers_) worker.join();
  }

  bool empty() const { return results_.empty(); }
  // Enough are under way to keep the cores busy, and more would only hold memory.
  bool full() const { return results_.size() >= std::min<size_t>(2 * ThreadCount(), kMostAtOnce); }

  template <typename Job>
  void Submit(Job job) {
    std::packaged_task<Result()> task(std::move(job));
    results_.push_back(task.get_future());
    std::unique_lock lock(mutex_);
    waiting_.push_back(std::move(task));
    lock.unlock();
    changed_.notify_one();
    if (workers_.size() + 1 >= std::min(results_.size(), ThreadCount())) return;
    try {
      workers_.emplace_back([this] { Work(); });
    } catch (const std::system_error&) {
      // Take() does the work.
    }
  }

  Result Take() {
    std::future<Result> result = std::move(results_.front());
    results_.pop_front();
    while (result.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
      std::unique_lock lock(mutex_);
      if (waiting_.empty()) break;
      RunOldest(lock);
    }
    return result.get();
  }

  // Jobs that have begun still run to their end.
  void Cancel() {
    const std::lock_guard lock(mutex_);
    waiting_.clear();
    results_.clear();
  }

 private:
  // One thread takes the results, and cannot keep up with more.
  static constexpr size_t kMostAtOnce = 12;

  void RunOldest(std::unique_lock<std::mutex>& lock) {
    std::packaged_task<Result()> task = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    task();
  }

  void Work() {
    while (true) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return ending_ || !waiting_.empty(); });
      if (ending_) return;
      RunOldest(lock);
    }
  }

  std::deque<std::future<Result>> results_;
  std::vector<std::thread> workers_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::packaged_task<Result()>> waiting_;
  bool ending_ = false;
};

}  // namespace prof
