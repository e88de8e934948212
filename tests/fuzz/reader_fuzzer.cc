// Reads any bytes as a trace and runs every report on them. A checksum stops almost every mutation
// at the frame, so the bytes are also tried as a frame's content.
#include <cstdint>

#include "tests/support/frame_bytes.h"
#include "tools/analysis/integrity.h"
#include "tools/analysis/launch_audit.h"
#include "tools/analysis/report.h"
#include "tools/export/overview.h"
#include "tools/export/record_lines.h"
#include "tools/import/importer.h"

namespace prof {
namespace {

void Read(std::string_view bytes) {
  std::vector<std::unique_ptr<Report>> reports;
  for (const ReportSpec& spec : ReportSpecs()) reports.push_back(spec.make({}));
  LaunchAudit audit;
  Recording recording;
  const BatchConsumer consume = [&](const Batch& batch) {
    for (const auto& report : reports) report->Add(batch);
    audit.Add(batch);
    EventLines(batch, recording.processes[batch.process], {});
  };
  const std::unique_ptr<Importer> importer = MakeLibprofImporter(recording, consume);
  if (bytes.empty() || !importer->Read(bytes, recording.files.emplace_back()).ok()) return;
  importer->Finish();
  audit.Finish(recording);
  Warnings(recording);
  std::vector<Table> tables;
  tables.reserve(reports.size());
  for (const auto& report : reports) tables.push_back(report->Finish(recording));
  for (const Format format : {Format::kTable, Format::kCsv, Format::kJson}) {
    const Style style{format, 60};
    Render(tables, style);
    Overview(recording, style);
    DescriptionLines(recording, style);
  }
}

}  // namespace
}  // namespace prof

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  prof::Read(bytes);
  prof::Read(prof::test::FrameBytes(bytes));
  return 0;
}
