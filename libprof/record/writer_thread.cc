#include "libprof/record/writer_thread.h"

#include "libprof/base/clock.h"
#include "libprof/base/guard.h"

namespace prof {
namespace {

constexpr int64_t kChunkPeriodNs = 500 * kMillisecondNs;
constexpr int64_t kFirstChunkWaitNs = 200 * kMillisecondNs;
constexpr int64_t kWaitNs = 5 * kSecondNs;

}  // namespace

MaybeError WriterThread::Start(std::vector<EventSource*> sources) {
  sources_ = std::move(sources);
  return worker_.Start("libprof-writer", kChunkPeriodNs, [this](bool due) {
    if (!writing_) return;
    Collect(/*checkpoint=*/due);
    if (due) writer_->CutIfAnythingIsNew();
  });
}

void WriterThread::Resume(std::shared_ptr<ChunkWriter> writer) {
  // With a first chunk on disk, a process that dies at once still leaves a trace that opens.
  worker_.Call(
      [this, writer = std::move(writer)] {
        if (writer != nullptr) writer_ = writer;
        writing_ = writer_ != nullptr;
        if (writing_) writer_->Cut(/*last=*/false);
      },
      kFirstChunkWaitNs);
}

MaybeError WriterThread::Drain() {
  return Await([this] {
    Collect(/*checkpoint=*/false);
    return std::nullopt;
  });
}

MaybeError WriterThread::Flush() {
  return Await([this] {
    Collect(/*checkpoint=*/true);
    return writer_->Cut(/*last=*/false);
  });
}

MaybeError WriterThread::Finish() {
  return Await([this] {
    Collect(/*checkpoint=*/true);
    for (EventSource* source : sources_) source->ForgetUnfinished();
    writing_ = false;
    MaybeError error = writer_->Cut(/*last=*/true);
    // The count of what was just lost may fit where the events did not.
    if (error) writer_->Cut(/*last=*/true);
    return error;
  });
}

MaybeError WriterThread::Await(std::function<MaybeError()> task) {
  auto result = std::make_shared<MaybeError>();
  const auto run = [this, result, task = std::move(task)] {
    if (!writing_) return;
    *result = Error{Error::Code::kSystem, "out of memory"};
    *result = task();
  };
  if (worker_.Call(run, kWaitNs)) return *result;
  return Error{Error::Code::kTimeout, "the trace's output is not taking data"};
}

void WriterThread::Collect(bool checkpoint) {
  const bool finished = Guarded([&] {
    for (EventSource* source : sources_) {
      source->Drain(*writer_);
      if (checkpoint) source->Checkpoint(*writer_);
    }
  });
  if (finished) return;
  // The chunk's columns may no longer line up.
  writer_->Discard(wire::LossCause::kBufferFull);
  logbook_.Fail("out of memory; some events are missing from the trace");
}

}  // namespace prof
