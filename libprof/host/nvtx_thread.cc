#include "libprof/host/nvtx_thread.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <array>

namespace prof {

NvtxThread::NvtxThread(BufferPool& pool, Logbook& logbook)
    : chain_(pool), losses_(logbook.losses()), clock_(logbook.clock()), id_(gettid()), stacks_(1) {
  static_assert(kMaxDepth * sizeof(NvtxEntry) + NvtxEntryBytes(true, kMaxNvtxTextBytes) <=
                kBufferBytes);
  std::array<char, 17> name{};
  prctl(PR_GET_NAME, name.data());
  system_name_ = name.data();
}

NvtxThread::Stack& NvtxThread::FindStack(uint32_t domain) {
  Stack* idle = nullptr;
  for (Stack& stack : stacks_) {
    if (stack.domain == domain) return stack;
    if (stack.depth == 0) idle = &stack;
  }
  if (idle == nullptr) idle = &stacks_.emplace_back();
  idle->domain = domain;
  return *idle;
}

}  // namespace prof
