#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "tools/table/table.h"
#include "tools/trace/batch.h"
#include "tools/trace/recording.h"

namespace prof {

struct ReportOptions {
  // Do not group range names that differ only in a counter.
  bool exact_names = false;
};

// Folds batches into a table, so that the events need not be held.
class Report {
 public:
  virtual ~Report() = default;

  // Gets every batch, of every kind.
  virtual void Add(const Batch& batch) = 0;

  // Once. The table's name and title are the caller's to set.
  virtual Table Finish(const Recording& recording) = 0;
};

using MakeReport = std::unique_ptr<Report>(const ReportOptions& options);

struct ReportSpec {
  std::string_view name;
  std::string_view title;
  MakeReport* make;
};

// In the order that `prof stats` prints them.
std::span<const ReportSpec> ReportSpecs();

}  // namespace prof
