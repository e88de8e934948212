#include "tests/unit/trace_builder.h"

#include <google/protobuf/text_format.h>

#include <stdexcept>

#include "absl/strings/str_split.h"
#include "tests/support/frame_bytes.h"
#include "tools/analysis/report.h"
#include "tools/export/record_lines.h"
#include "tools/import/importer.h"
#include "tools/import/load.h"

namespace prof::test {

std::string Frame(const std::string& chunk_text) {
  v1::Trace trace;
  const std::string text = "chunks { format_version: 1 min_reader_version: 1 " + chunk_text + "}";
  if (!google::protobuf::TextFormat::ParseFromString(text, &trace))
    throw std::invalid_argument(text);
  return FrameBytes(trace.SerializeAsString());
}

Loaded LoadTrace(const std::string& bytes) {
  Loaded loaded;
  const BatchConsumer consume = [&](const Batch& batch) {
    const std::string lines = EventLines(batch, Process(), {Format::kJson});
    for (const absl::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
      loaded.events.emplace_back(line);
    }
  };
  const std::unique_ptr<Importer> importer = MakeLibprofImporter(loaded.recording, consume);
  loaded.status = importer->Read(bytes, loaded.recording.files.emplace_back());
  importer->Finish();
  return loaded;
}

std::string ReportCsv(const std::string& report, const std::string& path) {
  for (const ReportSpec& spec : ReportSpecs()) {
    if (spec.name != report) continue;
    const std::unique_ptr<Report> folding = spec.make({});
    const absl::StatusOr<Recording> recording =
        Load({path}, [&](const Batch& batch) { folding->Add(batch); });
    if (!recording.ok()) return recording.status().ToString();
    const Table table = folding->Finish(*recording);
    const std::string csv = Render({&table, 1}, {Format::kCsv});
    return csv.substr(csv.find('\n') + 1);
  }
  throw std::invalid_argument(report);
}

}  // namespace prof::test
