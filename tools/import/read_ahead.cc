#include "tools/import/read_ahead.h"

#include <unistd.h>

#include <filesystem>

#include "proto/framing.h"
#include "tools/import/frame_reader.h"

namespace prof {
namespace {

// Not through a mapping, whose pages would count as our memory. Empty unless all are there.
std::string BytesAt(FILE* file, uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  const ssize_t got = pread(fileno(file), bytes.data(), size, static_cast<off_t>(offset));
  if (got != std::ssize(bytes)) bytes.clear();
  return bytes;
}

std::optional<ReadAhead::Frame> DecodeIntact(const std::string& bytes) {
  FrameReader reader(bytes);
  const std::optional<FrameReader::Frame> frame = reader.Next();
  if (!frame || !reader.damage().empty()) return std::nullopt;
  absl::StatusOr<DecodedChunk> chunk = DecodeChunk(frame->content);
  if (!chunk.ok()) return std::nullopt;
  return ReadAhead::Frame{frame->bytes, *std::move(chunk)};
}

}  // namespace

void ReadAhead::MoveTo(const Place& place) {
  next_ = place;
  std::error_code ignored;
  // Opening a FIFO would block.
  FILE* opened = std::filesystem::is_regular_file(place.first, ignored)
                     ? std::fopen(place.first.c_str(), "rbe")
                     : nullptr;
  file_ = opened == nullptr ? nullptr : std::shared_ptr<FILE>(opened, std::fclose);
}

bool ReadAhead::PlanFrame() {
  if (file_ == nullptr) return false;
  const std::optional<uint32_t> length =
      ReadFrameHeader(BytesAt(file_.get(), next_.second, kFrameHeaderBytes));
  if (!length || *length > kMaxFrameBytes) return false;
  const size_t size = kFrameHeaderBytes + *length;
  jobs_.Submit([file = file_, offset = next_.second, size] {
    return DecodeIntact(BytesAt(file.get(), offset, size));
  });
  planned_.push_back(next_);
  next_.second += size;
  return true;
}

std::optional<ReadAhead::Frame> ReadAhead::Take(const std::string& path, uint64_t offset) {
  const Place wanted(path, offset);
  if (planned_.empty() || planned_.front() != wanted) {
    jobs_.Cancel();
    planned_.clear();
    MoveTo(wanted);
    next_expected_ = std::ranges::find(expected_, path) - expected_.begin() + 1;
    if (!PlanFrame()) return std::nullopt;
  }
  while (!jobs_.full()) {
    if (PlanFrame()) continue;
    if (next_expected_ >= expected_.size()) break;
    MoveTo({expected_[next_expected_++], 0});
  }
  planned_.pop_front();
  return jobs_.Take();
}

}  // namespace prof
