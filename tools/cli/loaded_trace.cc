#include "tools/cli/loaded_trace.h"

#include "absl/strings/str_cat.h"
#include "tools/cli/console.h"
#include "tools/cli/inputs.h"

namespace prof {

absl::StatusOr<std::unique_ptr<LoadedTrace>> LoadedTrace::From(const Arguments& arguments,
                                                               const BatchConsumer& also) {
  TraceLoader loader;
  ProfileCollector collector;
  absl::StatusOr<Recording> recording = LoadAndWarn(arguments, [&](const Batch& batch) {
    loader.Add(batch);
    collector.Add(batch);
    if (also) also(batch);
  });
  if (!recording.ok()) return recording.status();
  Profiles profiles = collector.Finish(*recording);
  auto loaded = std::make_unique<LoadedTrace>(
      loader.Finish(*recording, arguments.IsOn("exact-names")), std::move(profiles));
  loaded->as_read = *std::move(recording);
  return loaded;
}

void LoadedTrace::WarnOfUnnamedFrames() const { WarnOfSome(timeline.stacks.problems()); }

}  // namespace prof
