#pragma once

#include <atomic>

namespace prof {

// Hands objects from any thread to one reader, through their `std::atomic<T*> next`, without
// locking or allocating.
template <typename T>
class Inbox {
 public:
  void Post(T* item) {
    T* newest = newest_.load();
    do {
      item->next = newest;
    } while (!newest_.compare_exchange_weak(newest, item));
  }

  // Returns the oldest item, or null. Once it runs dry, call Collect() for more.
  T* Take() {
    T* item = collected_;
    if (item != nullptr) collected_ = item->next;
    return item;
  }

  // Makes what has been posted so far available to Take(). Later posts wait for the next call, so a
  // fast poster cannot keep the reader for ever.
  void Collect() {
    if (collected_ != nullptr) return;
    for (T* item = newest_.exchange(nullptr); item != nullptr;) {
      T* older = item->next;
      item->next = collected_;
      collected_ = item;
      item = older;
    }
  }

 private:
  std::atomic<T*> newest_ = nullptr;
  T* collected_ = nullptr;
};

}  // namespace prof
