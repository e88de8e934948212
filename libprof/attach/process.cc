#include "libprof/attach/process.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "libprof/attach/injection_variables.h"
#include "libprof/base/environment.h"
#include "libprof/base/guard.h"
#include "libprof/base/log.h"
#include "libprof/cupti/driver.h"
#include "libprof/host/nvtx_hooks.h"
#include "libprof/session/memory_budget.h"
#include "libprof/session/settings.h"

namespace prof {
namespace {

// What was true when the library was loaded: the host may change folder or environment later.
struct Origin {
  Settings settings;
  Arrival arrival;
  std::string folder;
};

// All constant-initialised, because other libraries' constructors can call us before ours runs.
// Held across fork(), and never while calling CUDA or the loader.
std::mutex creation_mutex;
std::atomic<Session*> session = nullptr;
std::atomic<NvtxNames*> names = nullptr;
std::atomic<pid_t> session_pid = 0;
std::atomic<bool> autostart = false;
std::atomic<bool> children_too = true;
// In a forked child, until it has a session of its own.
Session* parent_session = nullptr;

// The session, unless it was inherited through a clone() that ran no fork handlers.
Session* OwnSession() { return session_pid == getpid() ? session.load() : nullptr; }

void BeforeFork() {
  creation_mutex.lock();
  ModuleMap::ForkMutex().lock();
  if (NvtxNames* table = names) table->mutex().lock();
  if (Session* current = session) current->PrepareFork();
}

void AfterFork() {
  if (Session* current = session) current->FinishFork();
  if (NvtxNames* table = names) table->mutex().unlock();
  ModuleMap::ForkMutex().unlock();
  creation_mutex.unlock();
}

// The child has none of our threads, so it leaves the parent's session as it is, locks and all.
void AfterForkInChild() {
  AfterFork();
  Worker::ForgetAllAfterFork();
  ForgetNvtxThreadAfterFork();
  if (Session* inherited = session.exchange(nullptr)) {
    const bool records = inherited->Abandon();
    parent_session = inherited;
    if (inherited->decided()) autostart = records;
  }
  if (!children_too) autostart = false;
}

// The first process to load us is the application, and stays so through exec.
bool IsTarget(const Options& options) {
  if (!options.application_only) return true;
  const auto parent = static_cast<uint64_t>(getppid());
  if (options.application_parent != 0) return options.application_parent == parent;
  SetVariable(VariableName("application-parent"), std::to_string(parent));
  return true;
}

const Origin& GetOrigin() {
  static const Origin* const kOrigin = [] {
    auto* origin = new Origin{ReadSettings(AllVariables()), ClaimInjectionVariables(), "."};
    std::array<char, PATH_MAX> folder{};
    if (getcwd(folder.data(), folder.size()) != nullptr) origin->folder = folder.data();
    const Options& options = origin->settings.options;
    autostart = options.autostart.value_or(origin->arrival.asked_to_record) && IsTarget(options);
    children_too = !options.application_only;
    pthread_atfork(BeforeFork, AfterFork, AfterForkInChild);
    return origin;
  }();
  return *kOrigin;
}

void ReleaseCudaAtExit() {
  std::atexit([] {
    if (Session* own = OwnSession()) Guarded([&] { own->ReleaseCuda(); });
  });
}

// Runs after the host's exit handlers and static destructors, which may still end NVTX ranges.
__attribute__((destructor)) void OnExit() {
  if (Session* own = OwnSession()) Guarded([&] { own->Exit(); });
}

void OnLoad() {
  const Origin& origin = GetOrigin();
  if (!autostart) return;
  for (const std::string& conflict : origin.arrival.conflicts) Log(conflict);
  // The host's libraries are initialised before a preloaded one, and may have called cuInit.
  if (origin.arrival.may_have_missed_driver && DriverIsUp()) {
    SessionInUse().OnDriver(/*is_up=*/true);
  }
  // The host's next dlerror() must not report our probes.
  dlerror();
}

__attribute__((constructor)) void Construct() { Guarded(OnLoad); }

}  // namespace

void StopAtExit() {
  static std::once_flag once;
  std::call_once(once, [] {
    std::atexit([] {
      if (Session* own = OwnSession()) Guarded([&] { own->Stop(); });
    });
  });
}

Session& CurrentSession() {
  if (Session* current = session) return *current;
  const Origin& origin = GetOrigin();
  ProcessNvtxNames();
  const std::lock_guard lock(creation_mutex);
  if (session == nullptr) {
    // Only now, because every child inherits the variables and most never use CUDA.
    if (parent_session == nullptr) {
      for (const std::string& complaint : origin.settings.complaints) Log(complaint);
    }
    session_pid = getpid();
    session =
        new Session(parent_session == nullptr ? origin.settings.options : parent_session->options(),
                    origin.folder, {ProcessNvtxNames, ReleaseCudaAtExit}, parent_session);
  }
  return *session;
}

Session& SessionInUse() {
  Session& current = CurrentSession();
  current.OnUse(autostart);
  return current;
}

NvtxSource* CurrentNvtxSource() noexcept {
  Session* current = session.load(std::memory_order_acquire);
  if (current == nullptr || !current->decided()) {
    if (!autostart.load(std::memory_order_relaxed)) return nullptr;
    if (!Guarded([&] { current = &SessionInUse(); })) return nullptr;
  }
  return current->nvtx();
}

NvtxNames& ProcessNvtxNames() {
  if (NvtxNames* table = names) return *table;
  const MemoryBudget budget(GetOrigin().settings.options.buffer_bytes);
  const std::lock_guard lock(creation_mutex);
  if (names == nullptr) names = new NvtxNames(budget.name_bytes);
  return *names;
}

}  // namespace prof
