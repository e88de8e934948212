#include "tools/trace/range_names.h"

#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"

namespace prof {
namespace {

constexpr size_t kMostValuesOfANamePart = 8;
constexpr std::string_view kDigits = "0123456789";

// The runs of digits in `name`, as views into it.
std::vector<std::string_view> NumbersIn(std::string_view name) {
  std::vector<std::string_view> numbers;
  for (size_t start = name.find_first_of(kDigits); start != std::string_view::npos;) {
    numbers.push_back(name.substr(start, name.find_first_not_of(kDigits, start) - start));
    start = name.find_first_of(kDigits, start + numbers.back().size());
  }
  return numbers;
}

bool TouchesLetter(std::string_view name, std::string_view number) {
  const size_t start = number.data() - name.data();
  const size_t end = start + number.size();
  return (start > 0 && absl::ascii_isalpha(name[start - 1])) ||
         (end < name.size() && absl::ascii_isalpha(name[end]));
}

// Writes `mask` for each number of `name` for which `is_masked(index)` holds.
template <typename IsMasked>
std::string Masked(std::string_view name, char mask, IsMasked is_masked) {
  std::string out;
  size_t copied = 0;
  size_t index = 0;
  for (const std::string_view number : NumbersIn(name)) {
    if (!is_masked(index++)) continue;
    const size_t start = number.data() - name.data();
    out.append(name.substr(copied, start - copied)).push_back(mask);
    copied = start + number.size();
  }
  return out.append(name.substr(copied));
}

// Which numbers are counters, among names that are alike but for their numbers.
std::vector<bool> Counters(std::span<const std::string> names, const std::vector<size_t>& members) {
  const std::string& first = names[members[0]];
  const std::vector<std::string_view> numbers = NumbersIn(first);
  std::vector<absl::flat_hash_set<std::string_view>> values(numbers.size());
  for (const size_t member : members) {
    size_t index = 0;
    for (const std::string_view number : NumbersIn(names[member])) {
      if (values[index].size() <= kMostValuesOfANamePart) values[index].insert(number);
      ++index;
    }
  }
  std::vector<bool> counters;
  for (size_t i = 0; i < numbers.size(); ++i) {
    counters.push_back(values[i].size() >
                       (TouchesLetter(first, numbers[i]) ? kMostValuesOfANamePart : 1));
  }
  return counters;
}

}  // namespace

std::vector<std::string> GroupRangeNames(std::span<const std::string> names) {
  // A digit stands for each number, so that a "#" in a name is not mistaken for one.
  absl::flat_hash_map<std::string, std::vector<size_t>> families;
  for (size_t i = 0; i < names.size(); ++i) {
    families[Masked(names[i], '0', [](size_t) { return true; })].push_back(i);
  }
  std::vector<std::string> groups(names.size());
  for (const auto& [pattern, members] : families) {
    const std::vector<bool> counters = Counters(names, members);
    for (const size_t i : members) {
      groups[i] = Masked(names[i], '#', [&](size_t index) { return counters[index]; });
    }
  }
  return groups;
}

}  // namespace prof
