// Users' text is any bytes at all. These make it safe to show.
#pragma once

#include <string>
#include <string_view>

namespace prof {

// Writes each byte that is not part of valid UTF-8 as \xNN, and changes nothing else.
std::string ValidUtf8(std::string_view text);

// Also escapes whatever a terminal would act on: control and text-direction characters.
std::string Printable(std::string_view text);

// The terminal columns that Printable() text takes.
size_t DisplayWidth(std::string_view text);

// The longest start, or end, of Printable() text that fits `width` columns.
std::string_view Head(std::string_view text, size_t width);
std::string_view Tail(std::string_view text, size_t width);

// Cuts Printable() text to `width` columns, with "..." at its end or in its middle.
std::string ElideEnd(std::string_view text, size_t width);
std::string ElideMiddle(std::string_view text, size_t width);

}  // namespace prof
