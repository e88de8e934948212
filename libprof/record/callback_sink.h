#pragma once

#include <functional>
#include <string>
#include <utility>

#include "libprof/record/sink.h"

namespace prof {

// Returns whether it took the frame.
using FrameCallback = std::function<bool(std::string_view frame)>;

// Hands frames to the host's own code.
class CallbackSink : public Sink {
 public:
  explicit CallbackSink(FrameCallback callback) : callback_(std::move(callback)) {}

  MaybeError Write(std::string_view frame, bool /*closing*/) override {
    try {
      if (callback_(frame)) return std::nullopt;
    } catch (...) {
      return Error{Error::Code::kOutput, "the program's sink threw an exception"};
    }
    return Error{Error::Code::kOutput, "the program's sink refused a chunk"};
  }

  std::string Describe() const override { return "the program's sink"; }

 private:
  const FrameCallback callback_;
};

}  // namespace prof
