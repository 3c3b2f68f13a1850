#pragma once

#include <span>
#include <string>
#include <vector>

#include "chaos/traffic_sockets.h"

namespace backstay::chaos::traffic {

// TCP that a fault leaves alone. What is empty matches anything.
struct Spared {
  std::string local_port;
  std::string peer;
  std::string peer_port;
};

// Which packets a fault strikes.
struct Selection {
  std::string interface;
  std::vector<std::string> peers;  // addresses; none means any
  std::vector<Spared> spared;
};

// As an op's argument: "22,192.0.2.9,50000 9090,, ,,9090".
std::string spared_text(const std::vector<Connection>& connections, const std::vector<std::string>& ports);
// From three arguments of an op: the interface, the peers parted by spaces, and spared_text().
Selection selection_in(std::span<const std::string> arguments);

inline bool is_ipv6(const std::string& address) { return address.find(':') != std::string::npos; }

}  // namespace backstay::chaos::traffic
