#include "report/inbox.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

#include "report/hash.h"

namespace clsan::report {
namespace {

constexpr timeval kPatience{5, 0};

// Anybody can list the names of sockets, and the launcher takes only logs that know the id itself.
sockaddr_un address_of(const std::string& run) {
  sockaddr_un address{AF_UNIX, {}};
  ("clsan-" + std::to_string(hash_bytes(run))).copy(address.sun_path + 1, sizeof address.sun_path - 1);
  return address;
}

bool send_all(int connection, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = TEMP_FAILURE_RETRY(send(connection, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (sent < 0) return false;
    bytes.remove_prefix(sent);
  }
  return true;
}

}  // namespace

int open_inbox(const std::string& run) {
  const sockaddr_un address = address_of(run);
  const int made = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (made < 0) return -1;
  const bool listens =
      bind(made, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 && listen(made, SOMAXCONN) == 0;
  // It must not stand in for a standard stream that the caller has closed.
  const int inbox = listens ? fcntl(made, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
  close(made);
  return inbox;
}

bool send_to_inbox(const std::string& run, std::string_view log_name, std::string_view records) {
  const sockaddr_un address = address_of(run);
  const int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connection < 0) return false;
  setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &kPatience, sizeof kPatience);
  const bool sent =
      TEMP_FAILURE_RETRY(connect(connection, reinterpret_cast<const sockaddr*>(&address), sizeof address)) == 0 &&
      send_all(connection, std::string(log_name) + ' ' + std::to_string(records.size()) + '\n') &&
      send_all(connection, records);
  close(connection);
  return sent;
}

}  // namespace clsan::report
