#pragma once

#include <map>

#include "tools/import/kineto/fields.h"
#include "tools/trace/batch_builder.h"
#include "tools/trace/recording.h"

namespace prof::kineto {

// Turns the events of one file into batches, for one process.
class EventReader {
 public:
  EventReader(Recording& recording, const BatchConsumer& consume);

  Process& process() { return recording_.processes[process_]; }

  void Add(const Fields& event);
  void Flush();

 private:
  BatchBuilder& BuilderFor(v1::EventKind kind);
  void AddTimed(const Fields& event, v1::EventKind kind, std::string_view category);
  void AddMetadata(const Fields& event);
  void AddAllocation(const Fields& event);
  void AddCounters(const Fields& event);

  Recording& recording_;
  const BatchConsumer& consume_;
  const size_t process_;
  std::map<v1::EventKind, BatchBuilder> builders_;
  std::map<int64_t, std::string> program_names_;
  uint64_t profiled_ = 0;
};

}  // namespace prof::kineto
