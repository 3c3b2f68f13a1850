#include "chaos/traffic_sockets.h"

#include <map>
#include <set>

#include "base/text.h"
#include "base/words.h"
#include "chaos/process_files.h"
#include "formats/json.h"
#include "os/ip_address.h"
#include "os/process.h"

namespace backstay::chaos::traffic {
namespace {

constexpr std::size_t kMostTableBytes = 256 << 20;
constexpr std::string_view kEstablished = "01";

// "0: 0100007F:1F90 0100007F:C350 01 ...", with the inode as its tenth word.
std::optional<Connection> connection_in(std::string_view line) {
  const auto words = split_words(line);
  if (words.size() < 10 || words[3] != kEstablished) return std::nullopt;
  const auto here = split(words[1], ':');
  const auto there = split(words[2], ':');
  const auto local = address_in_socket_table(here.front());
  const auto peer = address_in_socket_table(there.front());
  if (!local || !peer) return std::nullopt;
  return Connection{.local = *local,
                    .local_port = parse_u64(here.back(), 16).value_or(0),
                    .peer = *peer,
                    .peer_port = parse_u64(there.back(), 16).value_or(0),
                    .inode = parse_u64(words[9]).value_or(0)};
}

int parent_of(const SystemFiles& files, std::string_view process) {
  const auto stat = files.text(fmt::format("/proc/{}/stat", process)).value_or("");
  const auto words = split_words(std::string_view(stat).substr(stat.rfind(')') + 1));
  return words.size() < 2 ? 0 : static_cast<int>(parse_u64(words[1]).value_or(0));
}

Result<std::set<std::string>> addresses_of(const std::string& peer) {
  if (const auto address = plain_address(peer)) return std::set{*address};
  const auto listed = output_of({.arguments = {"getent", "ahosts", peer}}).value_or("");
  std::set<std::string> addresses;
  for (const auto line : split(listed, '\n')) {
    if (const auto address = plain_address(std::string(split(line, ' ').front()))) addresses.insert(*address);
  }
  if (addresses.empty()) return fail("peers: \"{}\" is no address, and no name that this node knows", peer);
  return addresses;
}

}  // namespace

std::vector<Connection> connected_sockets(const SystemFiles& files, std::string_view protocol) {
  std::vector<Connection> connections;
  for (const auto* version : {"", "6"}) {
    const auto table =
        files.bytes(fmt::format("/proc/net/{}{}", protocol, version), kMostTableBytes).value_or("");
    for (const auto line : split(table, '\n')) {
      if (auto connection = connection_in(line)) connections.push_back(std::move(*connection));
    }
  }
  return connections;
}

std::vector<Connection> connections_of(const SystemFiles& files, const std::vector<int>& pids) {
  std::set<std::string> held;
  for (const int pid : pids) {
    for (const auto& file : open_files_of(files, pid)) held.insert(file.link);
  }
  auto connections = connected_sockets(files, "tcp");
  std::erase_if(connections, [&](const Connection& one) {
    return held.erase(fmt::format("socket:[{}]", one.inode)) == 0;
  });
  return connections;
}

std::vector<Connection> lifelines(const SystemFiles& files) {
  std::vector<int> ancestors;
  for (int pid = parent_of(files, "self"); pid > 1; pid = parent_of(files, std::to_string(pid))) {
    ancestors.push_back(pid);
  }
  return connections_of(files, ancestors);
}

Result<void> add_interfaces(std::vector<Connection>& connections) {
  if (connections.empty()) return {};
  std::set<std::string> questions;
  for (const auto& one : connections)
    questions.insert(fmt::format("route get {} from {}", one.peer, one.local));
  // With -force, a peer that has lost its route costs only its own line.
  const auto asked = run_program({.arguments = {"ip", "-json", "-force", "-batch", "-"},
                                  .input = join({questions.begin(), questions.end()}, "\n") + "\n"});
  if (!asked) return fail(asked.error());
  std::map<std::pair<std::string, std::string>, std::string> interfaces;
  for (const auto line : split(asked->output, '\n')) {
    const auto routes = parse_json(line).value_or(Json{});
    for (const auto& route : routes.items) {
      interfaces[{route["from"].text, route["dst"].text}] = route["dev"].text;
    }
  }
  if (interfaces.empty())
    return fail("cannot find the routes of this node's connections: {}", trim(asked->errors));
  for (auto& one : connections) one.interface = interfaces[{one.local, one.peer}];
  return {};
}

Result<std::vector<std::string>> resolve_peers(const std::vector<std::string>& peers) {
  std::set<std::string> all;
  for (const auto& peer : peers) {
    auto addresses = addresses_of(peer);
    if (!addresses) return fail(addresses.error());
    all.merge(*addresses);
  }
  return std::vector(all.begin(), all.end());
}

}  // namespace backstay::chaos::traffic
