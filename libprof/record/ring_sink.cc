#include "libprof/record/ring_sink.h"

#include "libprof/record/output_path.h"
#include "libprof/record/trace_file.h"

namespace prof {

MaybeError RingSink::Write(std::string_view frame, bool /*closing*/) {
  if (frame.size() > max_bytes_)
    return Error{Error::Code::kOutput, "a chunk does not fit the flight recorder"};
  for (; bytes_ + frame.size() > max_bytes_; frames_.pop_front()) bytes_ -= frames_.front().size();
  frames_.emplace_back(frame);
  bytes_ += frame.size();
  return std::nullopt;
}

MaybeError RingSink::Snapshot(std::string& path) {
  TraceFile file;
  if (MaybeError error =
          file.Create(path.empty() ? NumberedPath(path_, ++snapshots_) : path, /*overwrite=*/false))
    return error;
  path = file.path();
  for (const std::string& frame : frames_) {
    if (MaybeError error = file.Append(frame, /*closing=*/true)) return error;
  }
  return std::nullopt;
}

}  // namespace prof
