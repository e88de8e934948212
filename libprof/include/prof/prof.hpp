// libprof's C++ API: a thin layer over prof.h, which documents each call. Nothing here throws,
// except for lack of memory.
#ifndef PROF_PROF_HPP_
#define PROF_PROF_HPP_

#if __cplusplus < 201703L
#error "prof.hpp needs C++17 or later; prof.h does not"
#endif

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "prof/prof.h"

// Versioned, so that a later header can change these without clashing with code built from this
// one.
namespace prof {
inline namespace api_v1 {

// True on success.
class [[nodiscard]] Result {
 public:
  explicit Result(prof_result code = PROF_OK)
      : code_(code), message_(code == PROF_OK ? "" : prof_last_error()) {}

  explicit operator bool() const { return code_ == PROF_OK; }
  prof_result code() const { return code_; }
  const std::string& message() const { return message_; }

 private:
  prof_result code_;
  std::string message_;
};

inline Result Configure(const std::string& name, const std::string& value) {
  return Result(prof_configure(name.c_str(), value.c_str()));
}

inline Result Start() { return Result(prof_start()); }
inline Result Flush() { return Result(prof_flush()); }
inline Result Stop() { return Result(prof_stop()); }

// With an empty `path`, libprof chooses. The name that was used goes to `written`.
inline Result Snapshot(const std::string& path = "", std::string* written = nullptr) {
  std::string name(PROF_MAX_PATH, '\0');
  Result result(prof_snapshot(path.c_str(), name.data(), name.size()));
  if (written != nullptr) written->assign(name, 0, name.find('\0'));
  return result;
}

inline prof_status GetStatus() {
  prof_status status{};
  status.struct_size = sizeof(status);
  prof_get_status(&status);
  return status;
}

// Records for as long as any of them lives. Recording that was on before the first is left on.
class ScopedRecording {
 public:
  ScopedRecording() : result_(Enter()) {}
  ScopedRecording(const ScopedRecording&) = delete;
  ScopedRecording& operator=(const ScopedRecording&) = delete;
  ~ScopedRecording() {
    Shared& shared = GetShared();
    const std::lock_guard<std::mutex> lock(shared.mutex);
    if (--shared.scopes == 0 && shared.started_here) prof_stop();
  }

  const Result& result() const { return result_; }

 private:
  struct Shared {
    std::mutex mutex;
    int scopes = 0;
    bool started_here = false;
  };

  static Shared& GetShared() {
    static Shared shared;
    return shared;
  }

  static Result Enter() {
    Shared& shared = GetShared();
    const std::lock_guard<std::mutex> lock(shared.mutex);
    const bool stopped = GetStatus().state == PROF_STOPPED;
    if (shared.scopes++ == 0) shared.started_here = stopped;
    return shared.started_here && stopped ? Start() : Result();
  }

  Result result_;
};

// Sends traces to a function for as long as it lives. Its end stops any recording.
class ScopedSink {
 public:
  // `write` returns whether it took the frame.
  explicit ScopedSink(std::function<bool(std::string_view frame)> write)
      : write_(new Function{std::move(write)}), result_(prof_set_sink(Call, write_)) {}
  ScopedSink(const ScopedSink&) = delete;
  ScopedSink& operator=(const ScopedSink&) = delete;
  ~ScopedSink() {
    if (result_) prof_stop();
    // A function that is stuck is still in use. It is left where it is, and never entered again.
    write_->closed = true;
    if (!result_ || prof_set_sink(nullptr, nullptr) == PROF_OK) delete write_;
  }

  const Result& result() const { return result_; }

 private:
  struct Function {
    std::function<bool(std::string_view)> write;
    std::atomic<bool> closed{false};
  };

  static int Call(void* function, const void* frame, size_t bytes) noexcept {
#if __cpp_exceptions
    try {
#endif
      const Function& target = *static_cast<Function*>(function);
      return !target.closed && target.write({static_cast<const char*>(frame), bytes}) ? 0 : 1;
#if __cpp_exceptions
    } catch (...) {
      return 1;
    }
#endif
  }

  Function* write_;
  Result result_;
};

}  // namespace api_v1
}  // namespace prof

#endif  // PROF_PROF_HPP_
