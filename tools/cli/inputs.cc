#include "tools/cli/inputs.h"

#include "tools/analysis/integrity.h"
#include "tools/analysis/launch_audit.h"
#include "tools/cli/console.h"
#include "tools/import/load.h"

namespace prof {

absl::StatusOr<Recording> LoadAndWarn(const std::vector<std::string>& inputs,
                                      const BatchConsumer& consume) {
  LaunchAudit audit;
  absl::StatusOr<Recording> recording = Load(inputs, [&](const Batch& batch) {
    audit.Add(batch);
    consume(batch);
  });
  if (!recording.ok()) return recording;
  audit.Finish(*recording);
  for (const std::string& warning : Warnings(*recording)) Warn(warning);
  return recording;
}

}  // namespace prof
