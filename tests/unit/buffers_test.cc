#include <gtest/gtest.h>

#include <cstring>
#include <thread>
#include <utility>

#include "libprof/record/buffer_chain.h"

namespace prof {
namespace {

TEST(BufferPool, KeepsTheReserveThatItIsAskedToLeave) {
  BufferPool pool(4 * kBufferBytes, [] {});
  EXPECT_NE(pool.Acquire(2), nullptr);
  EXPECT_NE(pool.Acquire(2), nullptr);
  EXPECT_EQ(pool.Acquire(2), nullptr);
  EXPECT_NE(pool.Acquire(0), nullptr);
}

TEST(BufferPool, NeverLendsABufferTwiceOrDirty) {
  BufferPool pool(3 * kBufferBytes, [] {});
  std::atomic<int> faults = 0;
  std::vector<std::jthread> threads;
  for (int id = 1; id <= 4; ++id) {
    threads.emplace_back([&, mark = static_cast<std::byte>(id)] {
      for (int i = 0; i < 100'000; ++i) {
        Buffer* buffer = pool.Acquire(0);
        if (buffer == nullptr) continue;
        if (std::exchange(buffer->data[0], mark) != std::byte{0}) ++faults;
        if (i % 64 == 0) std::this_thread::yield();
        if (buffer->data[0] != mark) ++faults;
        pool.Release(buffer, 1);
      }
    });
  }
  threads.clear();
  EXPECT_EQ(faults, 0);
}

TEST(BufferChain, DeliversEveryEntryInOrderToAConcurrentReader) {
  constexpr uint64_t kEntries = 500'000;
  BufferPool pool(8 * kBufferBytes, [] {});
  BufferChain chain(pool);
  const std::jthread writer([&] {
    for (uint64_t i = 0; i < kEntries; ++i) {
      std::byte* out = nullptr;
      while ((out = chain.Reserve(sizeof(i), 0)) == nullptr) std::this_thread::yield();
      std::memcpy(out, &i, sizeof(i));
      chain.Commit(sizeof(i));
    }
  });
  uint64_t next = 0;
  uint64_t misplaced = 0;
  while (next < kEntries) {
    chain.Read([&](std::span<const std::byte> bytes) {
      for (size_t at = 0; at < bytes.size(); at += sizeof(next), ++next) {
        if (std::memcmp(&bytes[at], &next, sizeof(next)) != 0) ++misplaced;
      }
    });
  }
  EXPECT_EQ(misplaced, 0);
}

TEST(BufferChain, HonoursSpareRoomWhenThePoolIsEmpty) {
  BufferPool pool(kBufferBytes, [] {});
  BufferChain chain(pool);
  while (chain.Reserve(64, /*spare=*/16) != nullptr) chain.Commit(64);
  EXPECT_NE(chain.Reserve(16, 0), nullptr);
}

}  // namespace
}  // namespace prof
