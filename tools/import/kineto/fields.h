// One JSON object of a PyTorch profiler trace, as flat fields.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace prof::kineto {

// Numbers stay text, because a double would lose a timestamp's nanoseconds. The members of "args"
// are fields too, apart from the others.
class Fields {
 public:
  struct Field {
    std::string_view key;
    // A string's content, or any other value as written.
    std::string_view value;
  };

  Fields();
  ~Fields();

  // Returns false if `json` is not a well-formed object. The fields point into it, and last until
  // the next call.
  bool Parse(std::string& json);

  // Both are empty if absent.
  std::string_view Text(std::string_view key) const { return Find(own_, key); }
  std::string_view Arg(std::string_view key) const { return Find(args_, key); }
  const std::vector<Field>& args() const { return args_; }

 private:
  struct Parser;

  static std::string_view Find(const std::vector<Field>& fields, std::string_view key);

  const std::unique_ptr<Parser> parser_;
  std::vector<Field> own_;
  std::vector<Field> args_;
};

// The last run of digits, as in "stream 7", with its sign.
std::optional<int64_t> IntegerIn(std::string_view text);

// From decimal microseconds, exactly.
std::optional<int64_t> Nanoseconds(std::string_view microseconds);

}  // namespace prof::kineto
