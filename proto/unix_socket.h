// The addresses of the control and collector sockets, and who is at their other end.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <optional>
#include <string>

namespace prof {

inline constexpr size_t kMaxControlPacketBytes = 16384;

// In the abstract namespace, so that a killed process leaves nothing behind.
inline std::string ControlSocketName(pid_t pid) {
  return '\0' + ("libprof-" + std::to_string(pid));
}

class UnixAddress {
 public:
  static constexpr size_t kMaxNameBytes = sizeof(sockaddr_un::sun_path) - 1;

  // A path, or an abstract name after a NUL. One that is too long gives an address that is invalid.
  explicit UnixAddress(const std::string& name) {
    address_.sun_family = AF_UNIX;
    if (name.size() > kMaxNameBytes) return;
    size_ = offsetof(sockaddr_un, sun_path) + name.copy(address_.sun_path, kMaxNameBytes);
  }

  bool Bind(int fd) const { return bind(fd, get(), size_) == 0; }
  bool Connect(int fd) const { return connect(fd, get(), size_) == 0; }

 private:
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }

  sockaddr_un address_{};
  socklen_t size_ = 0;
};

inline std::optional<ucred> PeerOf(int fd) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer;
}

}  // namespace prof
