#include "chaos/traffic_shape.h"

#include <algorithm>
#include <array>
#include <thread>

#include "base/text.h"
#include "chaos/traffic_selection.h"
#include "formats/json.h"
#include "os/files.h"
#include "os/process.h"

namespace backstay::chaos::traffic {
namespace {

// Filters of one priority must be of one protocol. The undo knows ours by these numbers.
struct Protocol {
  std::string_view name;
  std::string_view match;
  std::string_view priority;
};

constexpr std::array kProtocols{Protocol{"ip", "ip", "47801"}, Protocol{"ipv6", "ip6", "47802"}};

Result<std::string> ask(std::vector<std::string> command, std::string input = "") {
  return output_of(
      {.arguments = std::move(command), .input = std::move(input), .ends_when_interrupted = false});
}

Result<void> tell(std::vector<std::string> command, std::string input = "") {
  if (const auto done = ask(std::move(command), std::move(input)); !done) return fail(done.error());
  return {};
}

Result<Json> ask_json(std::vector<std::string> command) {
  return ask(std::move(command)).and_then([](const std::string& text) { return parse_json(text); });
}

// Not by /sys, which may show another namespace.
Result<bool> interface_exists(const std::string& name) {
  return ask_json({"ip", "-json", "link", "show"}).map([&](const Json& links) {
    return std::ranges::any_of(links.items, [&](const Json& link) { return link["ifname"].text == name; });
  });
}

Result<std::string> filters_on(const std::string& interface, const std::string& side) {
  return ask({"tc", "filter", "show", "dev", interface, side});
}

std::string filters_for(const Protocol& protocol, const Selection& selection, const std::string& detour) {
  const auto head = fmt::format("filter add dev {} egress pref {} protocol {} u32", selection.interface,
                                protocol.priority, protocol.name);
  const auto fits = [&](const std::string& peer) {
    return peer.empty() || is_ipv6(peer) == (protocol.name == "ipv6");
  };
  const auto to = [&](const std::string& peer) {
    return peer.empty() ? " match u32 0 0" : fmt::format(" match {} dst {}", protocol.match, peer);
  };
  const auto port = [&](std::string_view end, const std::string& number) {
    return number.empty() ? "" : fmt::format(" match {} {} {} 0xffff", protocol.match, end, number);
  };
  std::string lines;
  for (const auto& spared : selection.spared) {
    if (!fits(spared.peer)) continue;
    // A filter with a class and no action ends the search, and lets the packet pass.
    lines += fmt::format("{}{} match {} protocol 6 0xff{}{} classid :1\n", head, to(spared.peer),
                         protocol.match, port("sport", spared.local_port), port("dport", spared.peer_port));
  }
  for (const auto& peer : selection.peers.empty() ? std::vector<std::string>{""} : selection.peers) {
    if (fits(peer))
      lines += fmt::format("{}{} action mirred egress redirect dev {}\n", head, to(peer), detour);
  }
  return lines;
}

// It stays if someone has given it a filter since.
Result<void> remove_clsact(const std::string& interface) {
  for (const auto* side : {"ingress", "egress"}) {
    const auto filters = filters_on(interface, side);
    if (!filters) return fail(filters.error());
    if (!trim(*filters).empty()) return {};
  }
  const auto present = has_clsact(interface);
  if (!present) return fail(present.error());
  return *present ? tell({"tc", "qdisc", "del", "dev", interface, "clsact"}) : Result<void>{};
}

// What still waits in it would be lost with it.
void let_drain(const std::string& detour) {
  for (int tries = 0; tries < 40; ++tries) {
    const auto counts = count_in_detour(detour);
    if (!counts || counts->waiting == 0) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

}  // namespace

std::string netem_obstacle() {
  // The last finds one that is built in. It would load a module, which is why the others come first.
  const bool found = is_folder("/sys/module/sch_netem") || tell({"modprobe", "--dry-run", "sch_netem"}) ||
                     tell({"unshare", "--net", "tc", "qdisc", "add", "dev", "lo", "root", "netem"});
  return found ? "" : "needs a kernel with netem (sch_netem)";
}

Result<bool> has_clsact(const std::string& interface) {
  // As text, since older tc prints broken JSON for some qdiscs.
  const auto qdiscs = ask({"tc", "qdisc", "show", "dev", interface});
  if (!qdiscs) return fail(qdiscs.error());
  if (contains(*qdiscs, "qdisc ingress ") || contains(*qdiscs, " egress_block ")) {
    return fail(
        "{} has an ingress qdisc or a shared filter block, which this fault would have to replace; "
        "traffic.loss and traffic.partition would not",
        interface);
  }
  if (!contains(*qdiscs, "qdisc clsact ")) return false;
  const auto filters = filters_on(interface, "egress");
  if (!filters) return fail(filters.error());
  if (trim(*filters).empty()) return true;
  return fail(
      "{} has egress filters, which diverted packets would skip; traffic.loss and traffic.partition "
      "leave them at work",
      interface);
}

Result<void> add_detour(std::span<const std::string> arguments) {
  if (arguments.size() < 2) return fail("traffic.add_detour takes a name and a qdisc");
  const auto& detour = arguments[0];
  // Loaded on demand, the module would leave an ifb0 and an ifb1 behind.
  if (!is_folder("/sys/module/ifb")) std::ignore = tell({"modprobe", "ifb", "numifbs=0"});
  if (auto made = tell({"ip", "link", "add", detour, "txqueuelen", "1000", "type", "ifb"}); !made)
    return made;
  // Its own IPv6 chatter would count as hits. This fails where there is no IPv6.
  std::ignore = carry_out(write_op(fmt::format("/proc/sys/net/ipv6/conf/{}/disable_ipv6", detour), "1"));
  std::vector<std::string> command{"tc", "qdisc", "add", "dev", detour, "root"};
  command.insert(command.end(), arguments.begin() + 1, arguments.end());
  return tell(command).and_then([&] { return tell({"ip", "link", "set", detour, "up"}); });
}

Result<void> remove_detour(std::span<const std::string> arguments) {
  if (arguments.size() != 1) return fail("traffic.remove_detour takes 1 argument");
  const auto exists = interface_exists(arguments[0]);
  if (!exists) return fail(exists.error());
  if (!*exists) return {};
  let_drain(arguments[0]);
  return tell({"ip", "link", "del", arguments[0]});
}

Result<void> divert(std::span<const std::string> arguments) {
  if (arguments.size() != 5) return fail("traffic.divert takes 5 arguments");
  const auto selection = selection_in(arguments.subspan(1));
  auto lines = arguments[4] == "ours" ? fmt::format("qdisc add dev {} clsact\n", selection.interface) : "";
  for (const auto& protocol : kProtocols) lines += filters_for(protocol, selection, arguments[0]);
  return tell({"tc", "-batch", "-"}, lines);
}

Result<void> stop_diverting(std::span<const std::string> arguments) {
  if (arguments.size() != 2) return fail("traffic.stop_diverting takes 2 arguments");
  const auto& interface = arguments[0];
  const auto exists = interface_exists(interface);
  if (!exists) return fail(exists.error());
  if (!*exists) return {};
  const auto filters = filters_on(interface, "egress");
  if (!filters) return fail(filters.error());
  for (const auto& protocol : kProtocols) {
    if (!contains(*filters, fmt::format(" pref {} ", protocol.priority))) continue;
    auto gone =
        tell({"tc", "filter", "del", "dev", interface, "egress", "pref", std::string(protocol.priority)});
    if (!gone) return gone;
  }
  return arguments[1] == "ours" ? remove_clsact(interface) : Result<void>{};
}

Result<QueueCounts> queue_counts_in(std::string_view text, const std::string& detour) {
  const auto qdiscs = parse_json(text);
  if (!qdiscs) return fail(qdiscs.error());
  if (qdiscs->items.empty() || !qdiscs->items[0].has("packets"))
    return fail("tc has no counts for {}", detour);
  const auto count = [&](std::string_view name) {
    return parse_u64(qdiscs->items[0][name].text).value_or(0);
  };
  return QueueCounts{count("packets"), count("qlen"), count("drops"), count("overlimits")};
}

Result<QueueCounts> count_in_detour(const std::string& detour) {
  return ask({"tc", "-json", "-s", "qdisc", "show", "dev", detour}).and_then([&](const std::string& text) {
    return queue_counts_in(text, detour);
  });
}

}  // namespace backstay::chaos::traffic
