#include "tools/text/csv.h"

#include "absl/strings/str_replace.h"
#include "tools/text/printable.h"

namespace prof {

std::string CsvField(std::string_view text, bool for_terminal) {
  std::string field = for_terminal ? Printable(text) : ValidUtf8(text);
  // Many CSV readers stop at a NUL.
  field = absl::StrReplaceAll(field, {{{"\0", 1}, "\\x00"}});
  if (field.find_first_of("=+-@\t\r") == 0) field.insert(0, 1, '\'');
  if (field.find_first_of(",\"\r\n") == std::string::npos) return field;
  return '"' + absl::StrReplaceAll(field, {{"\"", "\"\""}}) + '"';
}

}  // namespace prof
