#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "os/system_files.h"

namespace backstay::chaos::traffic {

// An established TCP connection, or a connected UDP socket.
struct Connection {
  std::string local;
  std::uint64_t local_port = 0;
  std::string peer;
  std::uint64_t peer_port = 0;
  std::uint64_t inode = 0;
  std::string interface;  // that its packets leave by; empty until add_interfaces()
};

// All of our network namespace. `protocol` is "tcp" or "udp".
std::vector<Connection> connected_sockets(const SystemFiles& files, std::string_view protocol);

// The TCP connections that these processes hold, each once. They must be in our network namespace.
std::vector<Connection> connections_of(const SystemFiles& files, const std::vector<int>& pids);

// Those of our ancestors, such as sshd or slurmstepd. The runner's word comes by one of them.
std::vector<Connection> lifelines(const SystemFiles& files);

// Asks for the routes, since the interface that has the local address need not be the one that is used.
[[nodiscard]] Result<void> add_interfaces(std::vector<Connection>& connections);

// The addresses of some names or addresses.
[[nodiscard]] Result<std::vector<std::string>> resolve_peers(const std::vector<std::string>& peers);

}  // namespace backstay::chaos::traffic
