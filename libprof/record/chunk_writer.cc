#include "libprof/record/chunk_writer.h"

#include <new>

#include "proto/framing.h"

namespace prof {
namespace {

constexpr int kCompressionLevel = 1;

}  // namespace

ChunkWriter::ChunkWriter(Logbook& logbook, Output output)
    : logbook_(logbook), output_(std::move(output)), compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (compressor_ == nullptr) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, kCompressionLevel);
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1);
}

void ChunkWriter::CutIfAnythingIsNew() {
  if (!chunk_.empty() || logbook_.Revision() != written_revision_) Cut(/*last=*/false);
}

MaybeError ChunkWriter::Cut(bool last) {
  const uint64_t revision = logbook_.Revision();
  MaybeError error = CompressAndWrite(Encode(last));
  if (error) {
    // The sequence number is used again: the loss counters already tell the story.
    Discard(wire::LossCause::kWriteFailed);
    logbook_.Fail(error->message + "; events are counted and dropped until writing succeeds");
    return error;
  }
  ++sequence_;
  written_revision_ = revision;
  chunk_.Clear();
  return std::nullopt;
}

void ChunkWriter::Discard(wire::LossCause cause) {
  for (size_t i = 0; i < kEventKindLimit; ++i) {
    const auto kind = static_cast<wire::EventKind>(i);
    // An open range is written again when it ends.
    if (kind != wire::EventKind::kOpenRange) logbook_.losses().Add(kind, cause, chunk_.count(kind));
  }
  chunk_.Clear();
}

std::string ChunkWriter::Encode(bool last) {
  using wire::Chunk;
  std::string message;
  Fields(message).Message(wire::Trace::kChunks, [&](Fields& chunk) {
    chunk.Number(Chunk::kFormatVersion, kFormatVersion)
        .Number(Chunk::kMinReaderVersion, kMinReaderVersion)
        .Number(Chunk::kSequence, sequence_);
    if (last) chunk.Number(Chunk::kLast, true);
    logbook_.WriteTo(chunk);
    chunk_.WriteTo(chunk);
  });
  return message;
}

MaybeError ChunkWriter::CompressAndWrite(std::string_view message) {
  const size_t room = ZSTD_compressBound(message.size());
  std::string frame(kFrameHeaderBytes + room, '\0');
  const size_t size = ZSTD_compress2(compressor_.get(), frame.data() + kFrameHeaderBytes, room,
                                     message.data(), message.size());
  if (ZSTD_isError(size) != 0) {
    return Error{Error::Code::kSystem, std::string("cannot compress: ") + ZSTD_getErrorName(size)};
  }
  WriteFrameHeader(frame.data(), static_cast<uint32_t>(size));
  frame.resize(kFrameHeaderBytes + size);
  return output_(frame);
}

}  // namespace prof
