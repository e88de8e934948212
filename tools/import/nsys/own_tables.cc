// The PROF_ tables, which only our own exports have. tools/sql/schema.cc defines them.
#include <bit>
#include <cmath>

#include "tools/import/nsys/export_file.h"
#include "tools/trace/labels.h"

namespace prof::nsys {
namespace {

template <typename Enum>
Enum EnumNamed(const DatabaseRow& row, const char* column) {
  const google::protobuf::EnumDescriptor& values = *google::protobuf::GetEnumDescriptor<Enum>();
  for (int i = 0; i < values.value_count(); ++i) {
    if (Word(*values.value(i)) == row.Text(column))
      return static_cast<Enum>(values.value(i)->number());
  }
  return {};
}

void ReadProcess(const DatabaseRow& row, Process& process) {
  process.identity.clear_pid();
  CopyColumn(row, "pid", process.identity, &v1::Process::set_pid);
  CopyColumn(row, "rank", process.identity, &v1::Process::set_rank);
  if (const auto host = row.Text("host")) process.identity.set_host(*host);
  process.setup.set_mode(EnumNamed<v1::Mode>(row, "mode"));
  if (const auto reason = row.Text("modeReason")) process.setup.set_mode_reason(*reason);
  if (row.Integer("tracesCalls") == 1) process.setup.add_kinds(v1::EVENT_KIND_API);
  process.first_error = row.Text("firstError").value_or("");
  process.counts_drops = row.Integer("droppedRecords").has_value();
  process.ended = row.Integer("endedCleanly") != 0;
  process.continued = row.Integer("continued") == 1;
  process.missing_chunks = row.Integer("missingChunks").value_or(0);
  process.missing_events = row.Integer("missingEvents").value_or(0);
  process.earlier_events = row.Integer("earlierEvents").value_or(0);
  process.launches_without_records = row.Integer("launchesWithoutRecords").value_or(0);
  process.audited = true;
}

void ReadLaunches(ExportFile& file) {
  const auto launch = [&](const DatabaseRow& row, BatchBuilder& builder, v1::Shape& shape,
                          EventRow& event) {
    DescribeGpuWork(file, row, v1::EVENT_KIND_KERNEL, builder, shape, event);
    shape.set_direction(
        static_cast<v1::Direction>(v1::Direction_IsValid(row.Integer("copyKind").value_or(0))
                                       ? row.Integer("copyKind").value_or(0)
                                       : 0));
  };
  file.database().ForEachRow("PROF_REQUESTS", [&](const DatabaseRow& row) {
    const auto kind = EnumNamed<v1::EventKind>(row, "kind");
    if (kind < v1::EVENT_KIND_KERNEL_REQUEST || kind > v1::EVENT_KIND_MEMSET_REQUEST) return;
    file.AddUntimed(row, kind, std::bind_front(launch, std::cref(row)));
  });
  file.database().ForEachRow("PROF_PROFILED_LAUNCHES", [&](const DatabaseRow& row) {
    const auto fill = std::bind_front(launch, std::cref(row));
    if (row.Integer("start")) {
      file.AddEvent(row, v1::EVENT_KIND_PROFILED_LAUNCH, fill);
    } else {
      file.AddUntimed(row, v1::EVENT_KIND_PROFILED_LAUNCH, fill);
    }
  });
  file.database().ForEachRow("PROF_COUNTERS", [&](const DatabaseRow& row) {
    file.AddUntimed(row, v1::EVENT_KIND_COUNTER,
                    [&](BatchBuilder& builder, v1::Shape& shape, EventRow& event) {
                      shape.set_name_ref(builder.Ref(row.Text("metric").value_or("")));
                      shape.set_unit_ref(builder.Ref(row.Text("unit").value_or("")));
                      shape.set_payload_type(v1::PAYLOAD_TYPE_DOUBLE);
                      event.payload = std::bit_cast<uint64_t>(row.Real("value").value_or(NAN));
                    });
  });
}

}  // namespace

void ReadOwnTables(ExportFile& file, InputFile& input) {
  Database& database = file.database();
  database.ForEachRow("PROF_PROCESSES",
                      [&](const DatabaseRow& row) { ReadProcess(row, file.ProcessOf(row)); });
  database.ForEachRow("PROF_LOSSES", [&](const DatabaseRow& row) {
    file.ProcessOf(row)
        .losses[{EnumNamed<v1::EventKind>(row, "kind"), EnumNamed<v1::LossCause>(row, "cause")}] +=
        row.Integer("count").value_or(0);
  });
  database.ForEachRow("PROF_INTERVALS", [&](const DatabaseRow& row) {
    v1::Interval interval;
    interval.set_kind(EnumNamed<v1::IntervalKind>(row, "kind"));
    interval.set_start_ns(row.Integer("start").value_or(0));
    if (const auto end = row.Integer("end")) interval.set_end_ns(*end);
    file.ProcessOf(row).intervals[{interval.kind(), interval.start_ns()}] = interval;
  });
  database.ForEachRow("PROF_DAMAGE", [&](const DatabaseRow& row) {
    input.damage.push_back({static_cast<uint64_t>(row.Integer("offset").value_or(0)),
                            static_cast<uint64_t>(row.Integer("bytes").value_or(0)),
                            "in its source, " + row.Text("cause").value_or("")});
  });
  database.ForEachRow("PROF_STACKS", [&](const DatabaseRow& row) {
    file.AddEvent(row, v1::EVENT_KIND_STACK,
                  [&](BatchBuilder& builder, v1::Shape& shape, EventRow& /*event*/) {
                    shape.set_thread(ThreadOf(GlobalIdOf(row)));
                    if (const auto text = file.String(row, "nativeId"))
                      shape.set_native_stack_ref(builder.Ref(*text));
                    if (const auto text = file.String(row, "pythonId"))
                      shape.set_python_stack_ref(builder.Ref(*text));
                  });
  });
  ReadLaunches(file);
}

}  // namespace prof::nsys
