#include "tools/import/kineto/fields.h"

#include <simdjson.h>

#include <algorithm>
#include <charconv>

#include "tools/text/printable.h"

namespace prof::kineto {
namespace {

namespace json = simdjson::ondemand;

bool ReadValue(json::value value, json::json_type type, std::string_view& out) {
  if (type == json::json_type::string) return value.get_string().get(out) == simdjson::SUCCESS;
  return simdjson::to_json_string(value).get(out) == simdjson::SUCCESS;
}

bool ReadObject(json::object object, std::vector<Fields::Field>& out,
                std::vector<Fields::Field>* args) {
  for (auto member : object) {
    Fields::Field field;
    json::value value;
    json::json_type type{};
    if (member.unescaped_key().get(field.key) != simdjson::SUCCESS ||
        member.value().get(value) != simdjson::SUCCESS ||
        value.type().get(type) != simdjson::SUCCESS) {
      return false;
    }
    if (args != nullptr && field.key == "args" && type == json::json_type::object) {
      json::object inner;
      if (value.get_object().get(inner) != simdjson::SUCCESS || !ReadObject(inner, *args, nullptr))
        return false;
    } else if (ReadValue(value, type, field.value)) {
      out.push_back(field);
    } else {
      return false;
    }
  }
  return true;
}

}  // namespace

struct Fields::Parser {
  json::parser parser;
};

Fields::Fields() : parser_(std::make_unique<Parser>()) {}
Fields::~Fields() = default;

bool Fields::Parse(std::string& json) {
  own_.clear();
  args_.clear();
  // The profiler writes names as it gets them.
  if (!simdjson::validate_utf8(json)) {
    std::string escaped;
    for (const char c : json) {
      const std::string_view byte(&c, 1);
      escaped += (c & 0x80) == 0 ? std::string(byte) : "\\" + ValidUtf8(byte);
    }
    json = std::move(escaped);
  }
  json.reserve(json.size() + simdjson::SIMDJSON_PADDING);
  json::document document;
  json::object object;
  return json.ends_with('}') &&
         parser_->parser.iterate(json.data(), json.size(), json.capacity()).get(document) ==
             simdjson::SUCCESS &&
         document.get_object().get(object) == simdjson::SUCCESS && ReadObject(object, own_, &args_);
}

std::string_view Fields::Find(const std::vector<Field>& fields, std::string_view key) {
  const auto found = std::ranges::find(fields, key, &Field::key);
  return found == fields.end() ? "" : found->value;
}

std::optional<int64_t> IntegerIn(std::string_view text) {
  text = text.substr(0, text.find('.'));
  const size_t end = text.find_last_of("0123456789") + 1;
  const size_t start = text.substr(0, end).find_last_not_of("-0123456789") + 1;
  int64_t value = 0;
  const bool read =
      std::from_chars(text.data() + start, text.data() + end, value).ec == std::errc();
  return read ? std::optional(value) : std::nullopt;
}

std::optional<int64_t> Nanoseconds(std::string_view microseconds) {
  constexpr int kMostDigits = 19;
  const bool negative = microseconds.starts_with('-');
  if (negative) microseconds.remove_prefix(1);
  const size_t exponent_at = std::min(microseconds.find_first_of("eE"), microseconds.size());
  const int64_t exponent = IntegerIn(microseconds.substr(exponent_at)).value_or(0);
  std::string digits(microseconds.substr(0, exponent_at));
  const size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos ||
      exponent > kMostDigits || exponent < -100) {
    return std::nullopt;
  }
  const int64_t whole = static_cast<int64_t>(point) + 3 + exponent;
  if (whole < 0) return 0;
  // One more, for rounding what a double has left behind.
  digits.resize(whole + 1, '0');
  int64_t ns = 0;
  if (whole > 0 && std::from_chars(digits.data(), digits.data() + whole, ns).ec != std::errc())
    return std::nullopt;
  if (digits.back() >= '5' && ns < INT64_MAX) ++ns;
  return negative ? -ns : ns;
}

}  // namespace prof::kineto
