#include <algorithm>
#include <array>

#include "base/text.h"
#include "chaos/rdma_link.h"

namespace backstay::chaos::rdma {
namespace {

// Without the states that `ip` prints but does not take.
Words settings_in(std::string_view line) {
  constexpr std::array<std::string_view, 9> kStates{
      "", "linkdown", "dead", "offload", "trap", "rt_trap", "rt_offload", "PERMANENT", "rt_offload_failed"};
  Words words;
  for (const auto word : split(trim(line), ' ')) {
    if (std::ranges::find(kStates, word) == kStates.end()) words.emplace_back(word);
  }
  return words;
}

// The kernel makes its own routes anew, and learns again those that a router advertised.
bool comes_back_unaided(std::string_view line) {
  return contains(line, "proto kernel") || contains(line, "proto ra") || contains(line, " expires ");
}

// Adds a command for each line of the listing.
void plan_to_restore(std::string_view listing, const Words& start, const Words& end, Link& link) {
  for (const auto line : split(listing, '\n')) {
    const Words settings = settings_in(line);
    if (settings.empty() || comes_back_unaided(line) || is_space(line.front())) continue;
    Words& command = link.restore.emplace_back(start);
    command.insert(command.end(), settings.begin(), settings.end());
    command.insert(command.end(), end.begin(), end.end());
  }
}

// All routes are asked for, since some releases of `ip` leave these out of an interface's.
Result<void> check_no_multipath(const std::string& netdev, const char* family, const Asker& ask) {
  const auto routes = ask({"ip", family, "route", "show", "table", "all"});
  if (!routes) return fail(routes.error());
  for (const auto line : split(*routes, '\n')) {
    if (trim(line).starts_with("nexthop ") && contains(line, " dev " + netdev + " "))
      return fail("{} is part of a multipath route, which cannot be restored", netdev);
  }
  return {};
}

Result<void> plan_routes_and_neighbours(const std::string& netdev, const Asker& ask, Link& link) {
  for (const char* family : {"-4", "-6"}) {
    const auto routes = ask({"ip", family, "route", "show", "table", "all", "dev", netdev});
    if (!routes) return fail(routes.error());
    if (contains(*routes, " nhid "))
      return fail("{} has routes by next-hop objects, which cannot be restored", netdev);
    if (auto single = check_no_multipath(netdev, family, ask); !single) return single;
    // "replace" would take the place of another rail's route to the same network.
    plan_to_restore(*routes, {"ip", family, "route", "append"}, {"dev", netdev}, link);
  }
  // A gateway must be reachable before a route can name it.
  std::ranges::stable_partition(link.restore,
                                [](const Words& words) { return std::ranges::count(words, "via") == 0; });
  return ask({"ip", "neigh", "show", "dev", netdev, "nud", "permanent"})
      .map([&](const std::string& neighbours) {
        plan_to_restore(neighbours, {"ip", "neigh", "replace"}, {"dev", netdev, "nud", "permanent"}, link);
      });
}

Result<void> check_nothing_rests_on(const SystemFiles& files, const std::string& netdev) {
  const std::string folder = "/sys/class/net/" + netdev;
  const std::string master = files.link(folder + "/master");
  for (const std::string& name : files.list(folder)) {
    if (!name.starts_with("upper_") || master.ends_with("/" + name.substr(6))) continue;
    return fail("{} rests on {} and would go down with it, losing settings that cannot be restored",
                name.substr(6), netdev);
  }
  return {};
}

Result<Link> plan_ethernet_link(const SystemFiles& files, const Port& port, const Asker& ask) {
  if (port.netdev.empty())
    return fail("{} has no network interface here by which to take it down", port.name);
  Link link{.port = port.name,
            .down = {{"ip", "link", "set", "dev", port.netdev, "down"}},
            .up = {{"ip", "link", "set", "dev", port.netdev, "up"}}};
  const std::string keep = fmt::format("/proc/sys/net/ipv6/conf/{}/keep_addr_on_down", port.netdev);
  if (const auto before = files.text(keep)) {
    link.down.insert(link.down.begin(), {"write", keep, "1"});
    link.up.push_back({"write", keep, *before});
  }
  return check_nothing_rests_on(files, port.netdev)
      .and_then([&] { return plan_routes_and_neighbours(port.netdev, ask, link); })
      .map([&] { return link; });
}

// From lines such as "Lid:.....2".
Result<std::string> ask_fabric(const Asker& ask, const Port& from, const Words& question,
                               std::string_view field) {
  Words command{"smpquery", "-C", from.device, "-P", from.number};
  command.insert(command.end(), question.begin(), question.end());
  auto answer = ask(command);
  if (!answer) return answer;
  for (const auto line : split(*answer, '\n')) {
    if (line.starts_with(fmt::format("{}:.", field)))
      return std::string(trim(line.substr(line.rfind('.') + 1)));
  }
  return fail("`{}` gave no {}", join(command, " "), field);
}

// The switch's end of the cable is disabled. That is done from another port, since no management packet
// crosses a disabled link; and the same LID may be another switch's there, if the fabrics are apart.
Result<Link> plan_infiniband_link(const Port& port, const std::vector<Port>& others, const Asker& ask) {
  const std::string next_hop = "0," + port.number;
  const auto guid = ask_fabric(ask, port, {"-D", "nodeinfo", next_hop}, "Guid");
  const auto socket = ask_fabric(ask, port, {"-D", "nodeinfo", next_hop}, "LocalPort");
  const auto lid = ask_fabric(ask, port, {"-D", "portinfo", next_hop, "0"}, "Lid");
  const auto type = ask_fabric(ask, port, {"-D", "nodeinfo", next_hop}, "NodeType");
  for (const auto* answer : {&guid, &socket, &lid, &type}) {
    if (!*answer) return fail("cannot find the switch of {}: {}", port.name, answer->error().message);
  }
  if (*type != "Switch") return fail("{} is not cabled to a switch", port.name);
  for (const Port& other : others) {
    if (!other.is_infiniband || ask_fabric(ask, other, {"nodeinfo", *lid}, "Guid").value_or("") != *guid)
      continue;
    const auto set = [&](const char* state) {
      return Words{"switch", *guid,        "ibportstate", "-C",    other.device,
                   "-P",     other.number, *lid,          *socket, state};
    };
    // Unlike "enable", "on" leaves alone a link that is up.
    return Link{.port = port.name, .down = {set("disable")}, .up = {set("on")}};
  }
  return fail(
      "no other port of this node reaches the switch of {}, and a disabled link cannot be enabled through "
      "itself",
      port.name);
}

}  // namespace

Words aimed_at_its_switch(Words command, const Asker& ask) {
  enum Word : std::uint8_t { kDevice = 2, kPort = 4, kAddress = 5 };
  if (command.size() <= 2 + kAddress || command[0] != "switch") return command;
  const std::string guid = command[1];
  command.erase(command.begin(), command.begin() + 2);
  const Port from{.device = command[kDevice], .number = command[kPort]};
  // One lost packet is no sign that the LID has changed.
  for (int tries = 0; tries < 3; ++tries) {
    const auto found = ask_fabric(ask, from, {"nodeinfo", command[kAddress]}, "Guid");
    if (found == guid) return command;
    if (found) break;
  }
  command[kAddress] = guid;
  command.insert(command.begin() + kAddress, "-G");
  return command;
}

Result<Link> plan_link(const SystemFiles& files, const Port& port, const std::vector<Port>& others,
                       const Asker& ask) {
  return port.is_infiniband ? plan_infiniband_link(port, others, ask) : plan_ethernet_link(files, port, ask);
}

}  // namespace backstay::chaos::rdma
