#include "tools/trace/labels.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace prof {
namespace {

// "host_to_device" gives "Host-to-Device".
std::string Capitalized(std::string words) {
  std::replace(words.begin(), words.end(), '_', ' ');
  for (size_t i = 0; i < words.size(); ++i) {
    if (i == 0 || words[i - 1] == ' ') words[i] = absl::ascii_toupper(words[i]);
  }
  return absl::StrReplaceAll(words, {{" To ", "-to-"}});
}

}  // namespace

std::string Word(const google::protobuf::EnumValueDescriptor& value) {
  // Every enum opens with PREFIX_UNKNOWN.
  const size_t prefix = value.type()->value(0)->name().size() - std::string_view("UNKNOWN").size();
  return absl::AsciiStrToLower(std::string(value.name()).substr(prefix));
}

std::string Label(v1::Direction direction) { return Capitalized(Word(direction)); }

std::string Label(v1::MemoryKind kind) { return Capitalized(Word(kind)); }

std::string Label(v1::SyncKind kind) {
  const bool waits = kind != v1::SYNC_KIND_UNKNOWN && kind != v1::SYNC_KIND_STREAM_WAIT_EVENT;
  return Capitalized(Word(kind)) + (waits ? " Synchronize" : "");
}

std::string FunctionName(std::string_view name) {
  constexpr size_t kLeastReleaseDigits = 4;
  const size_t digits = name.find_last_not_of("0123456789") + 1;
  const bool suffixed =
      name.size() - digits >= kLeastReleaseDigits && name.substr(0, digits).ends_with("_v");
  return std::string(suffixed ? name.substr(0, digits - 2) : name);
}

std::string KernelSymbol(const Batch& batch, const v1::Shape& shape) {
  if (shape.has_demangled_name_ref()) return batch.strings[shape.demangled_name_ref()];
  return shape.has_name_ref() ? batch.NameOf(shape) : "(unnamed kernel)";
}

std::string GridText(const v1::Shape& shape) {
  if (!shape.has_grid_x()) return "";
  return absl::StrCat(shape.grid_x(), "x", shape.grid_y(), "x", shape.grid_z());
}

std::string BlockText(const v1::Shape& shape) {
  if (!shape.has_block_x()) return "";
  return absl::StrCat(shape.block_x(), "x", shape.block_y(), "x", shape.block_z());
}

std::string ShapeText(const v1::Shape& shape) {
  if (!shape.has_grid_x()) return "";
  const uint32_t shared = shape.dynamic_shared_bytes();
  return absl::StrCat(GridText(shape), ", ", BlockText(shape),
                      shared == 0 ? "" : absl::StrCat(", ", shared, " B"));
}

}  // namespace prof
