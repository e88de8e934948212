#include "libprof/host/nvtx_thread.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <new>

#include "libprof/base/clock.h"

namespace prof {

NvtxThread::NvtxThread(BufferPool& pool, Logbook& logbook)
    : chain_(pool), losses_(logbook.losses()), clock_(logbook.clock()), id_(gettid()), stacks_(1) {
  static_assert(kMaxDepth * sizeof(NvtxEntry) + NvtxEntryBytes(true, kMaxNvtxTextBytes) <=
                kBufferBytes);
  std::array<char, 17> name{};
  prctl(PR_GET_NAME, name.data());
  system_name_ = name.data();
}

NvtxThread::Stack& NvtxThread::StackOf(uint32_t domain) {
  Stack* idle = nullptr;
  for (Stack& stack : stacks_) {
    if (stack.domain == domain) return stack;
    if (stack.depth == 0) idle = &stack;
  }
  if (idle == nullptr) idle = &stacks_.emplace_back();
  idle->domain = domain;
  return *idle;
}

int NvtxThread::Push(uint32_t domain, NvtxMessage message, bool recording, bool is_trigger) {
  Stack& stack = StackOf(domain);
  const uint32_t level = stack.depth++;
  if (level < kMaxDepth) stack.triggers[level] = is_trigger;
  if (!recording) return static_cast<int>(level);
  if (level >= kMaxDepth || pops_owed_ == kMaxDepth) {
    losses_.Add(wire::EventKind::kRange, wire::LossCause::kTooManyOpen);
    return static_cast<int>(level);
  }
  ++pops_owed_;
  if (Write(NvtxOp::kPush, domain, message)) {
    stack.recorded[level] = true;
  } else {
    --pops_owed_;
  }
  return static_cast<int>(level);
}

int NvtxThread::Pop(uint32_t domain, bool& is_trigger) {
  Stack& stack = StackOf(domain);
  if (stack.depth == 0) return -1;
  const uint32_t level = --stack.depth;
  is_trigger = level < kMaxDepth && stack.triggers[level];
  if (level < kMaxDepth && stack.recorded[level]) {
    stack.recorded[level] = false;
    --pops_owed_;
    Write(NvtxOp::kPop, domain, {});
  }
  return static_cast<int>(level);
}

bool NvtxThread::Write(NvtxOp op, uint32_t domain, NvtxMessage message) {
  const auto kind = op == NvtxOp::kMark ? wire::EventKind::kMark : wire::EventKind::kRange;
  const std::string_view text = message.text.substr(0, kMaxNvtxTextBytes);
  const bool has_details = message.details != nullptr;
  const size_t bytes = NvtxEntryBytes(has_details, text.size());
  std::byte* const out = chain_.Reserve(bytes, /*spare=*/pops_owed_ * sizeof(NvtxEntry));
  if (out == nullptr) {
    losses_.Add(kind, wire::LossCause::kBufferFull);
    return false;
  }
  if (text.size() < message.text.size()) losses_.Add(kind, wire::LossCause::kTextCut);
  if (has_details) new (out + sizeof(NvtxEntry)) NvtxDetails(*message.details);
  if (!text.empty()) std::memcpy(out + NvtxEntryBytes(has_details, 0), text.data(), text.size());
  new (out)
      NvtxEntry{ReadClockNs(clock_), domain, static_cast<uint16_t>(text.size()), op, has_details};
  chain_.Commit(bytes);
  return true;
}

}  // namespace prof
