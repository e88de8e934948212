#pragma once

#include <atomic>
#include <bitset>
#include <cstdint>
#include <ctime>
#include <string>
#include <vector>

#include "libprof/host/nvtx_entry.h"
#include "libprof/record/buffer_chain.h"
#include "libprof/record/logbook.h"

namespace prof {

// Writes the NVTX calls of the thread that made it. It takes no lock, and allocates only when the
// thread opens ranges in more domains than before.
//
// A recorded push reserves room for its pop, and the pop of an unrecorded push is not written. So
// whatever is dropped, the entries nest properly and each lost range is counted once.
class NvtxThread {
 public:
  NvtxThread(BufferPool& pool, Logbook& logbook);

  // Both return the range's level from 0, as NVTX specifies, or -1 if there is nothing to pop.
  // The pop gives back the push's `is_trigger`.
  int Push(uint32_t domain, NvtxMessage message, bool recording, bool is_trigger);
  int Pop(uint32_t domain, bool& is_trigger);

  // Writes a start, an end or a mark. Returns false if it was counted as lost.
  bool Write(NvtxOp op, uint32_t domain, NvtxMessage message);

  // The thread is ending, and the writer may delete this.
  void Retire() { retired_.store(true, std::memory_order_release); }

  // For the writer thread.
  bool retired() const { return retired_.load(std::memory_order_acquire); }
  uint32_t id() const { return id_; }
  const std::string& system_name() const { return system_name_; }
  BufferChain& chain() { return chain_; }

  std::atomic<NvtxThread*> next = nullptr;

 private:
  static constexpr size_t kMaxDepth = 1024;

  struct Stack {
    uint32_t domain = 0;
    uint32_t depth = 0;
    std::bitset<kMaxDepth> recorded;
    std::bitset<kMaxDepth> triggers;
  };

  Stack& StackOf(uint32_t domain);

  BufferChain chain_;
  Losses& losses_;
  const clockid_t clock_;
  const uint32_t id_;
  std::string system_name_;
  std::vector<Stack> stacks_;
  size_t pops_owed_ = 0;
  std::atomic<bool> retired_ = false;
};

}  // namespace prof
