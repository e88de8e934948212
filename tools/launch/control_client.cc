#include "tools/launch/control_client.h"

#include <cerrno>
#include <csignal>

#include "absl/strings/str_cat.h"
#include "proto/unix_socket.h"
#include "tools/launch/owned_fd.h"

namespace prof {

absl::StatusOr<v1::Response> Ask(pid_t pid, const v1::Request& request) {
  const auto failure = [&](const std::string& cause) {
    return absl::UnavailableError(absl::StrCat("process ", pid, " ", cause));
  };
  if (kill(pid, 0) != 0 && errno == ESRCH) return failure("does not exist");
  const OwnedFd connection(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  // Longer than all of the waits in a stop.
  const timeval patience{30, 0};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    setsockopt(connection.get(), SOL_SOCKET, option, &patience, sizeof(patience));
  }
  if (!UnixAddress(ControlSocketName(pid)).Connect(connection.get())) {
    return failure(
        "takes no commands: it needs --control or LIBPROF_CONTROL=1, and to have used CUDA or "
        "NVTX");
  }
  const std::optional<ucred> peer = PeerOf(connection.get());
  if (!peer || peer->pid != pid) return failure("does not own the socket that bears its number");

  std::string packet = request.SerializeAsString();
  send(connection.get(), packet.data(), packet.size(), MSG_NOSIGNAL);
  packet.resize(kMaxControlPacketBytes);
  const ssize_t size = recv(connection.get(), packet.data(), packet.size(), 0);
  const bool timed_out = size < 0 && errno == EAGAIN;
  v1::Response response;
  if (size > 0 && response.ParseFromArray(packet.data(), static_cast<int>(size))) return response;
  if (peer->uid != geteuid()) return failure("belongs to another user, and answers only that one");
  return failure(timed_out ? "did not answer in 30 s" : "hung up without answering");
}

}  // namespace prof
