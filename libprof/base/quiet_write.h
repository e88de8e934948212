#pragma once

#include <sys/types.h>

#include <string_view>

namespace prof {

// write(), except that it raises no SIGPIPE or SIGXFSZ in the host.
ssize_t QuietWrite(int fd, std::string_view bytes);

}  // namespace prof
