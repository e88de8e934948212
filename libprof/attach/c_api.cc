#include <array>

#include "libprof/attach/process.h"
#include "libprof/base/guard.h"
#include "prof/prof.h"

namespace prof {
namespace {

// Not a std::string, which would be gone when an exit handler calls us.
constinit thread_local std::array<char, 512> last_error{};

prof_result Fail(prof_result result, std::string_view message) {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return result;
}

prof_result ResultOf(Error::Code code) {
  switch (code) {
    case Error::Code::kInvalidArgument:
      return PROF_ERROR_INVALID_ARGUMENT;
    case Error::Code::kWrongState:
      return PROF_ERROR_WRONG_STATE;
    case Error::Code::kOutput:
      return PROF_ERROR_OUTPUT;
    case Error::Code::kTimeout:
      return PROF_ERROR_TIMEOUT;
    case Error::Code::kSystem:
      break;
  }
  return PROF_ERROR_SYSTEM;
}

template <typename Action>
prof_result Run(Action action) noexcept {
  MaybeError error;
  if (!Guarded([&] { error = action(CurrentSession()); })) {
    return Fail(PROF_ERROR_SYSTEM, "out of memory");
  }
  return error ? Fail(ResultOf(error->code), error->message) : PROF_OK;
}

}  // namespace
}  // namespace prof

using prof::Session;

unsigned prof_api_version(void) { return PROF_API_VERSION; }

prof_result prof_configure(const char* name, const char* value) {
  if (name == nullptr || value == nullptr) {
    return prof::Fail(PROF_ERROR_INVALID_ARGUMENT, "an option's name or value is null");
  }
  return prof::Run([&](Session& session) { return session.Configure(name, value); });
}

prof_result prof_start(void) {
  return prof::Run([](Session& session) { return session.Start(); });
}

prof_result prof_flush(void) {
  return prof::Run([](Session& session) { return session.Flush(); });
}

prof_result prof_stop(void) {
  return prof::Run([](Session& session) { return session.Stop(); });
}

const char* prof_last_error(void) { return prof::last_error.data(); }
