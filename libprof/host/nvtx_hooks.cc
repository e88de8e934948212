#include "libprof/host/nvtx_hooks.h"

#include <pthread.h>

#include <atomic>
#include <optional>
#include <type_traits>

#include "libprof/base/guard.h"
#include "libprof/host/nvtx_attributes.h"

namespace prof {
namespace {

// Flags in a start/end range's id. The end of a start that was not written is not written either.
constexpr nvtxRangeId_t kUnrecordedRange = uint64_t{1} << 63;
constexpr nvtxRangeId_t kTriggerRange = uint64_t{1} << 62;

struct ThreadState {
  NvtxThread* log;
  // The one that made `log`.
  NvtxSource* source;
  // Set while a hook runs, in case a signal handler calls NVTX on top of it.
  bool busy;
};

std::atomic<const NvtxOwner*> owner = nullptr;
std::atomic<uint64_t> last_range_id = 0;
constinit thread_local ThreadState this_thread{};

// A key rather than a thread_local's destructor, which also runs in exit(), before the exit
// handlers that may still use NVTX. Only its destructor may read it: a value that is set late in a
// thread's exit is inherited by the next thread on that stack.
pthread_key_t retirement_key;

bool MakeRetirementKey() {
  const auto retire = [](void* log) {
    this_thread.log = nullptr;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    static_cast<NvtxThread*>(log)->Retire();
  };
  static const bool kMade = pthread_key_create(&retirement_key, retire) == 0;
  return kMade;
}

ThreadState& ThisThread() {
  ThreadState* state = &this_thread;
  // GCC would otherwise call __tls_get_addr() again for every use.
  asm("" : "+r"(state));
  return *state;
}

// Returns whether the thread now has a log.
[[gnu::noinline]] bool OpenLog(ThreadState& state, std::optional<wire::EventKind> lost) noexcept {
  NvtxSource* source = owner.load(std::memory_order_acquire)->source();
  if (source == nullptr || (!source->recording() && !source->has_triggers())) return false;
  if (!state.busy) {
    state.busy = true;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    Guarded([&] {
      // A signal handler may have been here first.
      if (state.log != nullptr) return;
      state.source = source;
      state.log = source->AddThread();
      pthread_setspecific(retirement_key, state.log);
    });
    std::atomic_signal_fence(std::memory_order_seq_cst);
    state.busy = false;
  }
  if (state.log == nullptr && source->recording() && lost) source->CountLost(*lost);
  return state.log != nullptr;
}

// Calls `use(source, log)` and returns its result, or `fallback` if the thread has no log.
// `lost` is what to count if the call should have been recorded and could not be.
template <typename Result, typename Use>
Result WithLog(std::optional<wire::EventKind> lost, Result fallback, Use use) noexcept {
  ThreadState& state = ThisThread();
  if (state.log == nullptr && !OpenLog(state, lost)) return fallback;

  std::optional<Result> result;
  if (!state.busy) {
    state.busy = true;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    try {
      result = use(*state.source, *state.log);
    } catch (const std::bad_alloc&) {
      result.reset();
    }
    std::atomic_signal_fence(std::memory_order_seq_cst);
    state.busy = false;
  }
  if (!result && state.source->recording() && lost) state.source->CountLost(*lost);
  return result.value_or(fallback);
}

template <typename Text>
void DomainMark(nvtxDomainHandle_t domain, const Text* text) {
  WithLog(wire::EventKind::kMark, false, [&](NvtxSource& source, NvtxThread& log) {
    return source.recording() &&
           log.Write(NvtxOp::kMark, IdOfHandle(domain), NvtxArgument(text).message());
  });
}

[[gnu::noinline]] int PushInFull(NvtxSource& source, NvtxThread& log, uint32_t domain,
                                 const NvtxMessage& message) {
  const bool is_trigger = source.has_triggers() && source.BeginIfTrigger(message);
  source.stacks().AtRange();
  return log.Push(domain, message, source.recording(), is_trigger);
}

template <typename Text>
int DomainPush(nvtxDomainHandle_t domain, const Text* text) {
  return WithLog(
      wire::EventKind::kRange, NVTX_NO_PUSH_POP_TRACKING, [&](NvtxSource& source, NvtxThread& log) {
        if constexpr (std::is_same_v<Text, char>) {
          // The commonest call of all, which needs nothing of an NvtxArgument.
          if (!source.has_triggers()) {
            source.stacks().AtRange();
            return log.Push(IdOfHandle(domain), {NvtxText(text)}, source.recording(), false);
          }
        }
        return PushInFull(source, log, IdOfHandle(domain), NvtxArgument(text).message());
      });
}

int DomainPop(nvtxDomainHandle_t domain) {
  return WithLog(std::nullopt, NVTX_NO_PUSH_POP_TRACKING, [&](NvtxSource& source, NvtxThread& log) {
    bool is_trigger = false;
    const int level = log.Pop(IdOfHandle(domain), is_trigger);
    if (is_trigger) source.EndTrigger();
    return level;
  });
}

template <typename Text>
nvtxRangeId_t DomainStart(nvtxDomainHandle_t domain, const Text* text) {
  return WithLog(
      wire::EventKind::kRange, kUnrecordedRange, [&](NvtxSource& source, NvtxThread& log) {
        const nvtxRangeId_t id = last_range_id.fetch_add(1, std::memory_order_relaxed) + 1;
        NvtxArgument argument(text);
        argument.SetId(id);
        const bool is_trigger = source.BeginIfTrigger(argument.message());
        source.stacks().AtRange();
        const bool written =
            source.recording() && log.Write(NvtxOp::kStart, IdOfHandle(domain), argument.message());
        return id | (is_trigger ? kTriggerRange : 0) | (written ? 0 : kUnrecordedRange);
      });
}

void DomainEnd(nvtxDomainHandle_t domain, nvtxRangeId_t id) {
  const bool written = id != 0 && (id & kUnrecordedRange) == 0;
  WithLog(written ? std::optional(wire::EventKind::kRange) : std::nullopt, false,
          [&](NvtxSource& source, NvtxThread& log) {
            const NvtxDetails details{.id = id & ~kTriggerRange};
            if (written) log.Write(NvtxOp::kEnd, IdOfHandle(domain), {{}, &details});
            if ((id & kTriggerRange) != 0) source.EndTrigger();
            return true;
          });
}

// Calls `use(names, utf8)`.
template <typename Char, typename Use>
void WithNames(const Char* text, Use use) {
  Guarded([&] { use(owner.load()->names(), NvtxArgument(text).message().text); });
}

template <typename Handle, typename Char>
Handle Register(const Char* text) {
  uintptr_t id = NvtxNames::kNoRoom;
  WithNames(text, [&](NvtxNames& names, std::string_view utf8) { id = names.Register(utf8); });
  return reinterpret_cast<Handle>(id);  // NOLINT(performance-no-int-to-ptr): never dereferenced.
}

template <typename Char>
nvtxStringHandle_t RegisterString(nvtxDomainHandle_t /*domain*/, const Char* text) {
  return Register<nvtxStringHandle_t>(text);
}

template <typename Char>
void DomainNameCategory(nvtxDomainHandle_t domain, uint32_t category, const Char* name) {
  WithNames(name, [&](NvtxNames& names, std::string_view utf8) {
    names.NameCategory(IdOfHandle(domain), category, utf8);
  });
}

template <typename Char>
void NameThread(uint32_t thread, const Char* name) {
  WithNames(name, [&](NvtxNames& names, std::string_view utf8) { names.NameThread(thread, utf8); });
}

// Makes the core function out of its twin that takes a domain.
template <auto kFunction, typename... Args>
auto InDefaultDomain(Args... args) {
  return kFunction(nullptr, args...);
}

class FunctionTable {
 public:
  FunctionTable(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &table_, &size_) == 0) size_ = 0;
  }

  // `Function` is NVTX's own type for the slot, so a mismatch does not compile.
  template <typename Function>
  void Set(unsigned id, Function function) {
    if (id >= size_ || table_[id] == nullptr) return;
    *table_[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  }

 private:
  NvtxFunctionTable table_ = nullptr;
  unsigned size_ = 0;
};

}  // namespace

bool InstallNvtxHooks(NvtxGetExportTableFunc_t get_export_table, const NvtxOwner& hooks_owner) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr || !MakeRetirementKey()) return false;
  owner = &hooks_owner;

  using Ex = nvtxEventAttributes_t;
  FunctionTable core(*callbacks, NVTX_CB_MODULE_CORE);
#define PROF_HOOK(name, ...) core.Set<nvtx##name##_impl_fntype>(NVTX_CBID_CORE_##name, __VA_ARGS__)
  PROF_HOOK(MarkEx, InDefaultDomain<DomainMark<Ex>, const Ex*>);
  PROF_HOOK(MarkA, InDefaultDomain<DomainMark<char>, const char*>);
  PROF_HOOK(MarkW, InDefaultDomain<DomainMark<wchar_t>, const wchar_t*>);
  PROF_HOOK(RangeStartEx, InDefaultDomain<DomainStart<Ex>, const Ex*>);
  PROF_HOOK(RangeStartA, InDefaultDomain<DomainStart<char>, const char*>);
  PROF_HOOK(RangeStartW, InDefaultDomain<DomainStart<wchar_t>, const wchar_t*>);
  PROF_HOOK(RangeEnd, InDefaultDomain<DomainEnd, nvtxRangeId_t>);
  PROF_HOOK(RangePushEx, InDefaultDomain<DomainPush<Ex>, const Ex*>);
  PROF_HOOK(RangePushA, InDefaultDomain<DomainPush<char>, const char*>);
  PROF_HOOK(RangePushW, InDefaultDomain<DomainPush<wchar_t>, const wchar_t*>);
  PROF_HOOK(RangePop, InDefaultDomain<DomainPop>);
  PROF_HOOK(NameCategoryA, InDefaultDomain<DomainNameCategory<char>, uint32_t, const char*>);
  PROF_HOOK(NameCategoryW, InDefaultDomain<DomainNameCategory<wchar_t>, uint32_t, const wchar_t*>);
  PROF_HOOK(NameOsThreadA, NameThread<char>);
  PROF_HOOK(NameOsThreadW, NameThread<wchar_t>);
#undef PROF_HOOK

  FunctionTable domains(*callbacks, NVTX_CB_MODULE_CORE2);
#define PROF_HOOK(name, ...) \
  domains.Set<nvtxDomain##name##_impl_fntype>(NVTX_CBID_CORE2_Domain##name, __VA_ARGS__)
  PROF_HOOK(MarkEx, DomainMark<Ex>);
  PROF_HOOK(RangeStartEx, DomainStart<Ex>);
  PROF_HOOK(RangeEnd, DomainEnd);
  PROF_HOOK(RangePushEx, DomainPush<Ex>);
  PROF_HOOK(RangePop, DomainPop);
  PROF_HOOK(NameCategoryA, DomainNameCategory<char>);
  PROF_HOOK(NameCategoryW, DomainNameCategory<wchar_t>);
  PROF_HOOK(RegisterStringA, RegisterString<char>);
  PROF_HOOK(RegisterStringW, RegisterString<wchar_t>);
  PROF_HOOK(CreateA, Register<nvtxDomainHandle_t, char>);
  PROF_HOOK(CreateW, Register<nvtxDomainHandle_t, wchar_t>);
#undef PROF_HOOK
  return true;
}

void ForgetNvtxThreadAfterFork() {
  if (this_thread.log == nullptr) return;
  this_thread = {};
  pthread_setspecific(retirement_key, nullptr);
}

}  // namespace prof
