#include "tools/analysis/durations.h"

#include <algorithm>
#include <cmath>

namespace prof {
namespace {

double Median(std::vector<int64_t>& values) {
  const auto upper = values.begin() + static_cast<ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), upper, values.end());
  const int64_t lower = values.size() % 2 == 1 ? *upper : *std::max_element(values.begin(), upper);
  return (static_cast<double>(lower) + static_cast<double>(*upper)) / 2;
}

double SampleDeviation(const std::vector<int64_t>& values, double mean) {
  if (values.size() < 2) return 0;
  double squares = 0;
  for (const int64_t value : values) squares += std::pow(static_cast<double>(value) - mean, 2);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

template <typename T>
void Append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

}  // namespace

std::vector<Column> Durations::Columns() {
  return {{"count", "Count", Unit::kCount},        {"total_ns", "Total", Unit::kNs},
          {"percent", "Share", Unit::kPercent, 1}, {"mean_ns", "Mean", Unit::kNs, 3},
          {"median_ns", "Median", Unit::kNs, 4},   {"min_ns", "Min", Unit::kNs, 6},
          {"max_ns", "Max", Unit::kNs, 5},         {"stddev_ns", "Std dev", Unit::kNs, 7}};
}

void Durations::AddTimed(int64_t duration_ns) {
  ++count_;
  values_ns_.push_back(duration_ns);
  total_ns_ = SaturatingSum(total_ns_, duration_ns);
}

void Durations::Add(const Batch& batch, size_t event) {
  if (batch.duration_ns.empty()) {
    ++count_;
  } else {
    AddTimed(batch.duration_ns[event]);
  }
  if (!batch.bytes.empty()) {
    ++sized_;
    bytes_ = SaturatingSum(bytes_, batch.bytes[event]);
  }
}

void Durations::Merge(const Durations& other) {
  count_ += other.count_;
  sized_ += other.sized_;
  total_ns_ = SaturatingSum(total_ns_, other.total_ns_);
  bytes_ = SaturatingSum(bytes_, other.bytes_);
  Append(values_ns_, other.values_ns_);
}

Cell Durations::MeanNs() const {
  if (values_ns_.empty()) return {};
  return static_cast<double>(total_ns_) / static_cast<double>(values_ns_.size());
}

Cell Durations::MedianNs() { return values_ns_.empty() ? Cell() : Cell(Median(values_ns_)); }

Row Durations::Cells(double all_rows_ns) {
  if (values_ns_.empty()) return {count_, {}, {}, {}, {}, {}, {}, {}};
  const auto total = static_cast<double>(total_ns_);
  const double mean = std::get<double>(MeanNs());
  const auto [min, max] = std::ranges::minmax(values_ns_);
  const double deviation = SampleDeviation(values_ns_, mean);
  const Cell percent = all_rows_ns > 0 ? Cell(100 * total / all_rows_ns) : Cell();
  return {count_, total_ns_, percent, mean, Median(values_ns_), min, max, deviation};
}

Table DurationsTable(std::vector<Column> before, const std::vector<Column>& after,
                     std::vector<DurationsRow> rows, int64_t whole_ns) {
  std::ranges::sort(rows, [](const DurationsRow& a, const DurationsRow& b) {
    const auto weight = [](const Durations& d) { return std::pair(d.total_ns(), d.count()); };
    if (weight(a.durations) != weight(b.durations))
      return weight(a.durations) > weight(b.durations);
    return std::tie(a.before, a.after) < std::tie(b.before, b.after);
  });
  double all_rows_ns = 0;
  for (const DurationsRow& row : rows) all_rows_ns += static_cast<double>(row.durations.total_ns());
  if (whole_ns != 0) all_rows_ns = static_cast<double>(whole_ns);

  Table table;
  table.columns = std::move(before);
  Append(table.columns, Durations::Columns());
  Append(table.columns, after);
  for (DurationsRow& row : rows) {
    Row& cells = table.rows.emplace_back(std::move(row.before));
    Append(cells, row.durations.Cells(all_rows_ns));
    Append(cells, row.after);
  }
  return table;
}

}  // namespace prof
