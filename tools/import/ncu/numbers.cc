#include "tools/import/ncu/numbers.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace prof::ncu {
namespace {

// Without an instance count, as in "66 {21}", or separators that can only group. Empty for text.
std::string Digits(const std::string& value) {
  const std::string text =
      absl::StrReplaceAll(value.substr(0, std::min(value.find(" {"), value.find(" ("))),
                          {{"'", ""}, {"\u2019", ""}, {"\u00A0", ""}, {"\u202F", ""}, {"%", ""}});
  std::string digits;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool groups = text[i] == ' ' && i > 0 && absl::ascii_isdigit(text[i - 1]);
    if (!groups) digits += text[i];
  }
  const bool numeric = digits.find_first_not_of("0123456789.,+-eE") == std::string::npos &&
                       digits.find_first_of("0123456789") != std::string::npos;
  return numeric ? digits : "";
}

// '.' or ',' if the number shows it, '?' if it could be either, and 0 if it has no separator or is
// a list.
char MarkShownBy(const std::string& digits) {
  const size_t last = digits.find_last_of(".,");
  if (last == std::string::npos) return 0;
  const char mark = digits[last];
  const char other = mark == '.' ? ',' : '.';
  const size_t after = digits.size() - last - 1;
  if (digits.find(mark) != last) return after == 3 ? other : '\0';
  if (digits.find(other) != std::string::npos) return mark;
  const size_t first = digits.find_first_not_of("+-");
  const bool could_group = after == 3 && last > first && last - first <= 3 &&
                           digits[first] != '0' && digits.find_first_of("eE") == std::string::npos;
  return could_group ? '?' : mark;
}

std::optional<double> SecondsIn(const std::string& unit) {
  if (unit == "s" || unit == "second") return 1;
  if (unit == "ms" || unit == "msecond") return 1e-3;
  if (unit == "us" || unit == "usecond" || unit == "\u00B5s") return 1e-6;
  if (unit == "ns" || unit == "nsecond") return 1e-9;
  return std::nullopt;
}

ScaledUnit WithoutPrefix(const std::string& unit) {
  const size_t power = unit.empty() ? std::string::npos : std::string_view("KMGTP").find(unit[0]);
  const std::string rest = unit.empty() ? "" : absl::AsciiStrToLower(unit.substr(1));
  if (power == std::string::npos ||
      (rest != "byte" && rest != "hz" && rest != "cycle" && rest != "inst" && rest != "sector")) {
    return {unit};
  }
  return {rest, std::pow(1000.0, static_cast<double>(power + 1))};
}

}  // namespace

absl::StatusOr<char> FindDecimalMark(std::span<const Launch> launches) {
  std::map<char, const Entry*> examples;
  for (const Launch& launch : launches) {
    for (const Entry& entry : launch.entries) {
      // A list of ids, or a version, follows no locale.
      if (entry.name.ends_with("IDs") || entry.name.ends_with("_enabled") ||
          entry.name.find("version") != std::string::npos) {
        continue;
      }
      examples.emplace(MarkShownBy(Digits(entry.value)), &entry);
    }
  }
  const auto place = [&](char mark) {
    return absl::StrCat("'", examples[mark]->value, "' on line ", examples[mark]->line);
  };
  if (examples.contains('.') && examples.contains(',')) {
    return absl::InvalidArgumentError(
        absl::StrCat("the number format is ambiguous: ", place('.'), " has a decimal point, and ",
                     place(','), " a decimal comma; export it again with LC_ALL=C"));
  }
  if (examples.contains(',')) return ',';
  if (examples.contains('.') || !examples.contains('?')) return '.';
  return absl::InvalidArgumentError(
      absl::StrCat("the number format is ambiguous: ", place('?'),
                   " may have a thousands separator or a decimal mark, and no other value tells; "
                   "export it again with LC_ALL=C"));
}

std::optional<double> ParseNumber(const std::string& text, char decimal_mark) {
  const std::string word = absl::AsciiStrToLower(text);
  if (word.empty() || word == "n/a" || word == "nan" || word == "-nan" || word == "no data")
    return NAN;
  std::string digits = Digits(text);
  std::erase(digits, decimal_mark == '.' ? ',' : '.');
  std::ranges::replace(digits, ',', '.');
  double value = 0;
  return absl::SimpleAtod(digits, &value) ? std::optional(value) : std::nullopt;
}

ScaledUnit BaseUnit(const std::string& unit) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(unit, absl::MaxSplits('/', 1));
  const auto& [above, below] = parts;
  if (const auto seconds = SecondsIn(above); seconds && below.empty())
    return {"ns", std::round(*seconds * 1e9)};
  ScaledUnit scaled = WithoutPrefix(above);
  if (const auto seconds = SecondsIn(below)) {
    return {scaled.name == "cycle" ? "hz" : scaled.name + "/s",
            scaled.factor * std::round(1 / *seconds)};
  }
  if (!below.empty()) scaled.name += "/" + below;
  return scaled;
}

}  // namespace prof::ncu
