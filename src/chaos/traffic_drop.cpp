#include "chaos/traffic_drop.h"

#include "base/text.h"
#include "chaos/traffic_selection.h"
#include "formats/json.h"
#include "os/process.h"

namespace backstay::chaos::traffic {
namespace {

// How nftables names the two ends of a packet that goes one way.
struct Direction {
  std::string_view name;
  std::string_view hook;
  std::string_view interface;
  std::string_view peer;
  std::string_view local_port;
  std::string_view peer_port;
};

constexpr Direction kSent{"sent", "postrouting", "oifname", "daddr", "sport", "dport"};
constexpr Direction kReceived{"received", "prerouting", "iifname", "saddr", "dport", "sport"};

std::string peer_match(const Direction& way, const std::string& peer) {
  return peer.empty() ? "" : fmt::format("{} {} {} ", is_ipv6(peer) ? "ip6" : "ip", way.peer, peer);
}

std::string sparing_rule(const Direction& way, const Spared& spared) {
  auto rule = peer_match(way, spared.peer);
  if (!spared.local_port.empty()) rule += fmt::format("tcp {} {} ", way.local_port, spared.local_port);
  if (!spared.peer_port.empty()) rule += fmt::format("tcp {} {} ", way.peer_port, spared.peer_port);
  return rule + "accept\n";
}

std::string chain_for(const Direction& way, const Selection& selection, const std::string& per_million) {
  auto rules =
      fmt::format("type filter hook {} priority -300;\n{} != @struck accept\n", way.hook, way.interface);
  // Spared connections need it, as they need ARP, which this table never sees.
  rules += "icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept\n";
  for (const auto& spared : selection.spared) rules += sparing_rule(way, spared);
  const auto chance =
      per_million == "1000000" ? "" : fmt::format("numgen random mod 1000000 < {} ", per_million);
  for (const auto& peer : selection.peers.empty() ? std::vector<std::string>{""} : selection.peers) {
    rules += fmt::format("{}{}counter name {} drop\n", peer_match(way, peer), chance, way.name);
  }
  return fmt::format("counter {0} {{}}\nchain {0} {{\n{1}}}\n", way.name, rules);
}

Result<void> load_rules(std::string rules) {
  const auto done =
      output_of({.arguments = {"nft", "-f", "-"}, .input = std::move(rules), .ends_when_interrupted = false});
  if (!done) return fail(done.error());
  return {};
}

}  // namespace

Result<void> start_dropping(std::span<const std::string> arguments) {
  if (arguments.size() != 6) return fail("traffic.drop takes 6 arguments");
  const auto selection = selection_in(arguments.subspan(1));
  return load_rules(
      fmt::format("table inet {} {{\nset struck {{ type ifname; flags timeout; elements = {{ \"{}\" timeout "
                  "{}s }}; }}\n{}{}}}\n",
                  arguments[0], selection.interface, arguments[5], chain_for(kSent, selection, arguments[4]),
                  chain_for(kReceived, selection, arguments[4])));
}

Result<void> stop_dropping(std::span<const std::string> arguments) {
  if (arguments.size() != 1) return fail("traffic.stop_dropping takes 1 argument");
  // One transaction, which succeeds whether or not the table is there.
  return load_rules(fmt::format("add table inet {0}\ndelete table inet {0}\n", arguments[0]));
}

Result<Hits> drops_in(std::string_view text, const std::string& table) {
  const auto listed = parse_json(text);
  if (!listed) return fail(listed.error());
  std::map<std::string, std::uint64_t> packets;
  for (const auto& item : (*listed)["nftables"].items) {
    const auto& counter = item["counter"];
    if (const auto count = parse_u64(counter["packets"].text)) packets[counter["name"].text] = *count;
  }
  if (packets.size() != 2) return fail("the nftables table {} has lost its counters", table);
  return Hits{.count = packets["sent"] + packets["received"],
              .of = "packets dropped",
              .detail = fmt::format("{} were on their way out, and {} on their way in.",
                                    with_commas(packets["sent"]), with_commas(packets["received"]))};
}

Result<Hits> count_dropped(const std::string& table) {
  return output_of({.arguments = {"nft", "-j", "list", "counters", "table", "inet", table},
                    .ends_when_interrupted = false})
      .and_then([&](const std::string& text) { return drops_in(text, table); });
}

}  // namespace backstay::chaos::traffic
