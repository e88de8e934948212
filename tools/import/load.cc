#include "tools/import/load.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "proto/framing.h"
#include "tools/import/importer.h"
#include "tools/import/mapped_file.h"
#include "tools/import/named_runs.h"

namespace prof {
namespace {

namespace fs = std::filesystem;

// Those that look only at a file's first bytes come first.
constexpr std::array kImporters = {MakeNsysImporter, MakeKinetoImporter, MakeNcuImporter,
                                   MakeLibprofImporter};

absl::Status AtPath(const std::string& path, const absl::Status& status) {
  return {status.code(), absl::StrCat(path, ": ", status.message())};
}

absl::Status Foreign(const std::string& path, std::string_view bytes) {
  if (bytes.empty()) return absl::InvalidArgumentError("the file is empty");
  if (bytes.starts_with("NVIDIA Tegra Profiler Report") || path.ends_with(".nsys-rep") ||
      path.ends_with(".qdrep")) {
    return absl::InvalidArgumentError(
        "an Nsight Systems report, whose format is closed; export it with `nsys export --type "
        "sqlite FILE`, and give prof the .sqlite file");
  }
  if (bytes.starts_with(std::string_view("NVR\0", 4)) || path.ends_with(".ncu-rep")) {
    return absl::InvalidArgumentError(
        "an Nsight Compute report, whose format is closed; export it with `ncu --import FILE --csv "
        "--page raw > kernels.csv`, and give prof the CSV");
  }
  if (bytes.starts_with("\x28\xB5\x2F\xFD")) {
    return absl::InvalidArgumentError("a zstd file, but not a libprof trace");
  }
  return absl::InvalidArgumentError(
      "not a libprof trace, a PyTorch profiler trace, an Nsight Systems SQLite export or an Nsight "
      "Compute CSV: its content is not recognised");
}

bool PausesTracing(const Batch& batch, const v1::Shape& shape) {
  return batch.kind == v1::EVENT_KIND_PROFILED_LAUNCH ||
         (shape.overhead_kind() == v1::OVERHEAD_KIND_PROFILER &&
          batch.NameOf(shape) == kCounterSetup);
}

void Tally(const Batch& batch, Process& process) {
  process.event_counts[batch.kind] += batch.size();
  if (batch.start_ns.empty()) return;
  const auto end_of = [&, timed = batch.timed()](size_t i) {
    return batch.start_ns[i] + (timed ? batch.duration_ns[i] : 0);
  };
  auto [first_ns, last_ns] = process.extent_ns.value_or(std::pair(INT64_MAX, INT64_MIN));
  for (size_t i = 0; i < batch.size(); ++i) {
    first_ns = std::min(first_ns, batch.start_ns[i]);
    last_ns = std::max(last_ns, end_of(i));
  }
  process.extent_ns = {first_ns, last_ns};
  if (batch.kind != v1::EVENT_KIND_PROFILED_LAUNCH && batch.kind != v1::EVENT_KIND_OVERHEAD) return;
  for (size_t i = 0; i < batch.size(); ++i) {
    if (!PausesTracing(batch, batch.shapes[batch.shape[i]])) continue;
    const int64_t start_ns = batch.start_ns[i];
    v1::Interval& pause = process.intervals[{v1::INTERVAL_KIND_PAUSE, start_ns}];
    pause.set_kind(v1::INTERVAL_KIND_PAUSE);
    pause.set_start_ns(start_ns);
    pause.set_end_ns(end_of(i));
  }
}

class Loader {
 public:
  explicit Loader(const BatchConsumer& consume)
      : consume_([this, &consume](const Batch& batch) {
          Tally(batch, recording_.processes[batch.process]);
          if (batch.kind != v1::EVENT_KIND_UNKNOWN) consume(batch);
          if (++batches_ % kBatchesPerRelease == 0) reading_.ReleasePages();
        }) {
    for (const auto make : kImporters) importers_.push_back(make(recording_, consume_));
  }

  absl::Status ReadInput(const std::string& input) {
    std::error_code error;
    const fs::file_status status = fs::status(input, error);
    const std::vector<std::string> in_folder =
        fs::is_directory(status) ? FilesIn(input) : std::vector<std::string>();
    if (!in_folder.empty()) return ReadFolder(input, in_folder);
    // `prof run ./app` names its traces after the program, which is then there too.
    if (fs::exists(status) && Recognize(input) != nullptr) return ReadFile(input);

    const bool suffixed = input.ends_with(kTraceSuffix) && !fs::exists(status);
    const std::vector<NamedTrace> named =
        TracesNamed(input.substr(0, input.size() - (suffixed ? kTraceSuffix.size() : 0)));
    if (named.empty()) {
      return fs::is_directory(status) ? absl::NotFoundError(input + ": no traces in this folder")
                                      : ReadFile(input);
    }
    const std::vector<std::string> run = LatestRun(named);
    // With a run id and no ranks, there is no doubt about which traces belong together.
    const bool doubtful = std::ranges::any_of(named, [](const NamedTrace& trace) {
      return trace.process.has_rank() || !trace.process.has_run_id();
    });
    if (doubtful && run.size() < named.size()) {
      recording_.notes.push_back(
          absl::StrCat("reading ", run.size(), " of the ", named.size(), " traces named ", input,
                       ", as its latest run; give files or a folder to choose others"));
    }
    return ReadFound(run);
  }

  void Expect(const std::vector<std::string>& paths) {
    for (const auto& importer : importers_) importer->Expect(paths);
  }

  Recording Finish() {
    for (const auto& importer : importers_) importer->Finish();
    return std::move(recording_);
  }

 private:
  Importer* Recognize(const std::string& path) const {
    const absl::StatusOr<MappedFile> file = MappedFile::Open(path);
    if (!file.ok() || file->bytes().empty()) return nullptr;
    // The others would search far into it.
    if (file->bytes().starts_with(kFrameMagic)) return importers_.back().get();
    // A program that links libprof, or that is prof, holds our magic too.
    if (file->bytes().starts_with("\177ELF")) return nullptr;
    for (const auto& importer : importers_) {
      if (importer->Recognizes(file->bytes())) return importer.get();
    }
    return nullptr;
  }

  absl::Status ReadFile(const std::string& path) {
    const absl::StatusOr<MappedFile> mapped = MappedFile::Open(path);
    if (!mapped.ok()) return AtPath(path, mapped.status());
    Importer* importer = Recognize(path);
    if (importer == nullptr) return AtPath(path, Foreign(path, mapped->bytes()));
    std::error_code ignored;
    if (!read_.insert(fs::weakly_canonical(path, ignored)).second) return absl::OkStatus();
    reading_ = *mapped;
    InputFile file{path, "", mapped->bytes().size(), {}};
    const absl::Status status = importer->Read(mapped->bytes(), file);
    if (!status.ok()) return AtPath(path, status);
    recording_.files.push_back(std::move(file));
    return absl::OkStatus();
  }

  std::vector<std::string> FilesIn(const std::string& folder) const {
    std::vector<std::string> paths;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      const std::string path = entry.path().string();
      if (path.ends_with(kTraceSuffix) || Recognize(path) != nullptr) paths.push_back(path);
    }
    std::ranges::sort(paths);
    return paths;
  }

  absl::Status ReadFolder(const std::string& folder, const std::vector<std::string>& paths) {
    const size_t first = recording_.processes.size();
    absl::Status status = ReadFound(paths);
    // Each rank may have a `prof run` of its own, but only one.
    std::map<std::tuple<std::string, std::string, uint32_t>, std::set<std::string>> runs;
    size_t most = 0;
    for (const Process& process : std::span(recording_.processes).subspan(first)) {
      const v1::Process& identity = process.identity;
      if (!identity.has_run_id()) continue;
      auto& ids =
          runs[{identity.has_rank() ? "" : identity.host(), identity.program(), identity.rank()}];
      ids.insert(identity.run_id());
      most = std::max(most, ids.size());
    }
    if (most > 1) {
      recording_.notes.push_back(absl::StrCat(folder, " holds ", most,
                                              " runs of one program, which are read as one job; "
                                              "the NAME given to -o reads only the latest"));
    }
    return status;
  }

  // One rank that died before its first chunk must not hide the others.
  absl::Status ReadFound(const std::vector<std::string>& paths) {
    Expect(paths);
    absl::Status first_error;
    bool any_read = false;
    for (const std::string& path : paths) {
      const absl::Status status = ReadFile(path);
      any_read |= status.ok();
      first_error.Update(status);
      if (!status.ok()) recording_.skipped.emplace_back(status.message());
    }
    return any_read ? absl::OkStatus() : first_error;
  }

  static constexpr uint64_t kBatchesPerRelease = 64;

  Recording recording_;
  MappedFile reading_;
  uint64_t batches_ = 0;
  const BatchConsumer consume_;
  std::vector<std::unique_ptr<Importer>> importers_;
  std::set<fs::path> read_;
};

}  // namespace

absl::StatusOr<Recording> Load(const std::vector<std::string>& inputs,
                               const BatchConsumer& consume) {
  Loader loader(consume);
  loader.Expect(inputs);
  for (const std::string& input : inputs) {
    if (absl::Status status = loader.ReadInput(input); !status.ok()) return status;
  }
  return loader.Finish();
}

}  // namespace prof
