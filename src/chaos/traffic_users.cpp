#include "chaos/traffic_users.h"

#include <algorithm>

#include "chaos/traffic_transport.h"

namespace backstay::chaos::traffic {
namespace {

bool is_spared_by(const Connection& one, const Spared& spared) {
  const auto fits = [](const std::string& wanted, const std::string& is) {
    return wanted.empty() || wanted == is;
  };
  return fits(spared.local_port, std::to_string(one.local_port)) && fits(spared.peer, one.peer) &&
         fits(spared.peer_port, std::to_string(one.peer_port));
}

// On lo, the end that has the peer's address is here too.
bool is_with_peers(const Connection& one, const Selection& selection) {
  return selection.peers.empty() || std::ranges::count(selection.peers, one.peer) > 0 ||
         (selection.interface == "lo" && std::ranges::count(selection.peers, one.local) > 0);
}

}  // namespace

std::vector<Connection> selected_sockets(const SystemFiles& files, const Selection& selection) {
  auto sockets = connected_sockets(files, "tcp");
  std::erase_if(sockets, [&](const Connection& one) {
    return std::ranges::any_of(selection.spared,
                               [&](const Spared& spared) { return is_spared_by(one, spared); });
  });
  std::ranges::move(connected_sockets(files, "udp"), std::back_inserter(sockets));
  std::erase_if(sockets, [&](const Connection& one) { return !is_with_peers(one, selection); });
  return sockets;
}

Result<Users> users_of_interface(const SystemFiles& files, const Selection& selection) {
  auto sockets = selected_sockets(files, selection);
  if (auto added = add_interfaces(sockets); !added) return fail(added.error());
  std::set<std::string> links;
  for (const Connection& one : sockets) {
    if (one.interface == selection.interface) links.insert(fmt::format("socket:[{}]", one.inode));
  }
  Users users = users_of_files(files, [&](const std::string& link) { return links.contains(link); });
  for (const std::string& device : files.list("/sys/class/infiniband")) {
    if (interface_under(files, device) == selection.interface)
      users.merge(users_of_rdma_device(files, device));
  }
  return users;
}

}  // namespace backstay::chaos::traffic
