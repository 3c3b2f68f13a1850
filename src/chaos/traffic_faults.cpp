#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "chaos/families.h"
#include "chaos/traffic_drop.h"
#include "chaos/traffic_selection.h"
#include "chaos/traffic_shape.h"
#include "chaos/traffic_transport.h"
#include "formats/json.h"
#include "os/ip_address.h"
#include "os/process.h"

namespace backstay::chaos {
namespace traffic {
namespace {

using Type = Parameter::Type;
constexpr auto kRequired = Parameter::Need::kRequired;
// Past the duration, after which the kernel lifts a drop even if nobody is left to undo it.
constexpr std::chrono::seconds kDropGrace{10};

std::string table_of(const Facts& facts) { return "backstay_chaos_" + facts.id(); }
std::string detour_of(const Facts& facts) { return "bs" + facts.id(); }

std::optional<std::uint64_t> bits_a_second(const std::string& rate) {
  const auto text = lower(rate);
  for (const auto& [unit, size] : {std::pair{"kbit", 1e3}, {"mbit", 1e6}, {"gbit", 1e9}}) {
    if (!text.ends_with(unit)) continue;
    const double bits =
        parse_double(trim(std::string_view(text).substr(0, text.size() - 4))).value_or(0) * size;
    if (bits >= 8e3 && bits <= 1e12) return static_cast<std::uint64_t>(bits);
  }
  return std::nullopt;
}

bool is_plain_name(const std::string& name) {
  return !name.empty() && name[0] != '-' &&
         std::ranges::all_of(name, [](char c) { return is_alnum(c) || c == '_' || c == '-' || c == '.'; });
}

Result<void> check_selection(const Fault& fault) {
  const auto interface = fault.text("interface");
  if (!is_plain_name(interface) || interface.size() > 15) {
    return fail("interface: expected a name such as eth0 or ib0, found \"{}\"", interface);
  }
  for (const auto& peer : fault.words("peers")) {
    if (is_plain_name(peer) || plain_address(peer)) continue;
    return fail("peers: expected a host's name or address, found \"{}\"", peer);
  }
  for (const auto& port : fault.words("spare_ports")) {
    const auto number = parse_u64(port).value_or(0);
    if (number < 1 || number > 65535) return fail("spare_ports: expected 1 to 65535, found \"{}\"", port);
  }
  return {};
}

Result<void> check_delay(const Fault& fault) {
  const auto delay = fault.length("delay");
  if (delay <= Duration{} || delay > std::chrono::minutes(1))
    return fail("delay: must be above 0, and at most 1m");
  if (fault.length("jitter") > delay) return fail("jitter: must not be more than the delay");
  return check_selection(fault);
}

Result<void> check_loss(const Fault& fault) {
  if (fault.share("loss") < 1e-6) return fail("loss: must be at least 0.0001%");
  return check_selection(fault);
}

Result<void> check_bandwidth(const Fault& fault) {
  if (bits_a_second(fault.text("rate"))) return check_selection(fault);
  return fail("rate: expected 8kbit to 1000gbit, such as 100mbit, found \"{}\"", fault.text("rate"));
}

std::string lifelines_to_spare(const Fault& fault, const Transport& transport, Survey& survey) {
  auto spared = lifelines(SystemFiles());
  // An ancestor may itself be part of the job.
  std::erase_if(spared, [&](const Connection& one) {
    return std::ranges::count(transport.connections, one.inode, &Connection::inode) > 0;
  });
  if (!spared.empty()) {
    survey.notes.push_back(fmt::format("It spares {} of the login or step that it runs in.",
                                       counted(spared.size(), "connection")));
  }
  return spared_text(spared, fault.words("spare_ports"));
}

Result<void> look_at_job(const Fault& fault, Survey& survey) {
  const auto interface = fault.text("interface");
  const auto transport = find_workload(fault).and_then(read_transport);
  if (!transport) return fail(transport.error());
  const auto peers = resolve_peers(fault.words("peers"));
  if (!peers) return fail(peers.error());
  if (!fault.flag("despite_rdma")) {
    if (auto reached = check_not_bypassed(*transport, interface); !reached) return reached;
  }
  if (auto used = check_used(*transport, interface, *peers); !used) return used;
  std::set<int> struck;
  for (const auto& one : connections_over(*transport, interface, *peers)) struck.insert(one.pid);
  survey.processes = std::max<std::size_t>(struck.size(), 1);
  survey.targets = {"interface " + interface};
  // The link itself stays sound, so whatever is found wrong with it meanwhile is real.
  survey.glyphs = {"job."};
  survey.notes = describe(*transport);
  survey.facts.known["peers"] = join(*peers, " ");
  survey.facts.known["spared"] = lifelines_to_spare(fault, *transport, survey);
  return {};
}

Result<void> look_for_shaping(const Fault& fault, Survey& survey) {
  if (auto looked = look_at_job(fault, survey); !looked) return looked;
  const auto present = has_clsact(fault.text("interface"));
  if (!present) return fail(present.error());
  survey.facts.known["clsact"] = *present ? "theirs" : "ours";
  return {};
}

Result<void> look_for_bandwidth(const Fault& fault, Survey& survey) {
  if (auto looked = look_for_shaping(fault, survey); !looked) return looked;
  const auto links = output_of({.arguments = {"ip", "-json", "link", "show", "dev", fault.text("interface")}})
                         .and_then([](const std::string& text) { return parse_json(text); });
  if (!links) return fail(links.error());
  const auto mtu = links->items.empty() ? std::nullopt : parse_u64(links->items[0]["mtu"].text);
  if (!mtu) return fail("ip gives no MTU for {}", fault.text("interface"));
  // 10 ms of traffic. tbf drops every packet that is larger than its burst.
  const auto burst_bytes = std::max(bits_a_second(fault.text("rate")).value_or(0) / 800, 2 * *mtu);
  survey.facts.known["burst"] = std::to_string(burst_bytes);
  return {};
}

std::string with_peers(const Fault& fault, std::string_view word) {
  return fault.words("peers").empty() ? "" : fmt::format(" {} {}", word, join(fault.words("peers"), ", "));
}

std::vector<Action> dropping(const Fault& fault, const Facts& facts, double share) {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(fault.duration) + kDropGrace;
  return {{.says = fmt::format("drop {:g}% of the IP packets that {} exchanges{}, by an nftables table",
                               share * 100, fault.text("interface"), with_peers(fault, "with")),
           .op = {"traffic.drop",
                  {table_of(facts), fault.text("interface"), facts["peers"], facts["spared"],
                   std::to_string(std::lround(share * 1e6)), std::to_string(seconds.count())}},
           .undo_says = "delete that table",
           .undo = {{"traffic.stop_dropping", {table_of(facts)}}}}};
}

std::vector<Action> shaping(const Fault& fault, const Facts& facts, const std::string& what,
                            std::vector<std::string> qdisc) {
  const auto interface = fault.text("interface");
  qdisc.insert(qdisc.begin(), detour_of(facts));
  return {{.says = "add an ifb device that " + what,
           .op = {"traffic.add_detour", std::move(qdisc)},
           .undo_says = "let it drain, and delete it",
           .undo = {{"traffic.remove_detour", {detour_of(facts)}}}},
          {.says = fmt::format("lead what {} sends{} through it, by tc filters", interface,
                               with_peers(fault, "to")),
           .op = {"traffic.divert",
                  {detour_of(facts), interface, facts["peers"], facts["spared"], facts["clsact"]}},
           .undo_says = "delete those filters, and the clsact qdisc if it was added for them",
           .undo = {{"traffic.stop_diverting", {interface, facts["clsact"]}}}}};
}

std::vector<Action> delay_actions(const Fault& fault, const Facts& facts) {
  const auto in_tc = [&](std::string_view name) { return fmt::format("{}us", fault.length(name).count()); };
  // With netem's own limit of 1,000 packets, a delay on a fast link would be a loss too.
  return shaping(fault, facts, "delays each packet by " + fault.text("delay"),
                 {"netem", "limit", "1000000", "delay", in_tc("delay"), in_tc("jitter")});
}

std::vector<Action> bandwidth_actions(const Fault& fault, const Facts& facts) {
  const auto rate = fmt::format("{}bit", bits_a_second(fault.text("rate")).value_or(0));
  return shaping(fault, facts, fmt::format("passes at most {} a second", fault.text("rate")),
                 {"tbf", "rate", rate, "burst", facts["burst"], "latency", "25ms"});
}

Result<Hits> delay_hits(const Fault& /*fault*/, const Facts& facts) {
  return count_in_detour(detour_of(facts)).map([](const QueueCounts& counts) {
    return Hits{
        counts.passed + counts.waiting, "packets delayed",
        counts.dropped == 0 ? "" : fmt::format("{} more found the queue full.", with_commas(counts.dropped))};
  });
}

// Traffic that stays under the rate is not hit.
Result<Hits> bandwidth_hits(const Fault& /*fault*/, const Facts& facts) {
  return count_in_detour(detour_of(facts)).map([](const QueueCounts& counts) {
    // tbf counts each time that a packet must wait, and one may have to several times.
    return Hits{std::min(counts.throttled, counts.passed + counts.waiting) + counts.dropped,
                "packets held back or dropped",
                fmt::format("{} passed, and {} were dropped.", with_commas(counts.passed),
                            with_commas(counts.dropped))};
  });
}

Result<Hits> drop_hits(const Fault& /*fault*/, const Facts& facts) { return count_dropped(table_of(facts)); }

std::string drop_obstacle() { return lacking(true, {"ip", "nft"}); }
std::string shape_obstacle() { return lacking(true, {"ip", "tc"}); }
std::string delay_obstacle() { return shape_obstacle().empty() ? netem_obstacle() : shape_obstacle(); }

FaultKind on_interface(FaultKind kind) {
  kind.caveat = "It strikes all that uses the interface, not only the job. Native RDMA bypasses it.";
  kind.needs_workload = true;
  kind.parameters.insert(
      kind.parameters.end(),
      {{.name = "interface", .help = "an IP or IPoIB interface that the job uses", .need = kRequired},
       {.name = "peers",
        .type = Type::kWords,
        .help = "strike only the traffic with these names or addresses"},
       {.name = "spare_ports", .type = Type::kWords, .help = "TCP ports to leave alone, at either end"},
       {.name = "despite_rdma",
        .type = Type::kFlag,
        .help = "strike the TCP of a job that uses native RDMA"}});
  return kind;
}

std::vector<FaultKind> interface_kinds() {
  return {on_interface(
              {.name = "traffic.delay",
               .summary = "Delay what an interface sends",
               .parameters =
                   {{.name = "delay", .type = Type::kDuration, .help = "of each packet", .need = kRequired},
                    {.name = "jitter", .type = Type::kDuration, .help = "by how much that varies"}},
               .check = check_delay,
               .obstacle = delay_obstacle,
               .look = look_for_shaping,
               .actions = delay_actions,
               .hits = delay_hits}),
          on_interface(
              {.name = "traffic.loss",
               .summary = "Drop a share of an interface's packets",
               .parameters =
                   {{.name = "loss", .type = Type::kShare, .help = "in each direction", .need = kRequired}},
               .check = check_loss,
               .obstacle = drop_obstacle,
               .look = look_at_job,
               .actions = [](const Fault& fault,
                             const Facts& facts) { return dropping(fault, facts, fault.share("loss")); },
               .hits = drop_hits}),
          on_interface({.name = "traffic.bandwidth",
                        .summary = "Limit the rate at which an interface sends",
                        .parameters = {{.name = "rate",
                                        .help = "in kbit, mbit or gbit a second: 100mbit",
                                        .need = kRequired}},
                        .check = check_bandwidth,
                        .obstacle = shape_obstacle,
                        .look = look_for_bandwidth,
                        .actions = bandwidth_actions,
                        .hits = bandwidth_hits}),
          on_interface(
              {.name = "traffic.partition",
               .summary = "Drop all of an interface's packets, while its link stays up",
               .check = check_selection,
               .obstacle = drop_obstacle,
               .look = look_at_job,
               .actions = [](const Fault& fault, const Facts& facts) { return dropping(fault, facts, 1); },
               .hits = drop_hits})};
}

}  // namespace
}  // namespace traffic

Family traffic_faults() {
  return {.kinds = traffic::interface_kinds(),
          .ops = {{"traffic.drop", traffic::start_dropping},
                  {"traffic.stop_dropping", traffic::stop_dropping},
                  {"traffic.add_detour", traffic::add_detour},
                  {"traffic.remove_detour", traffic::remove_detour},
                  {"traffic.divert", traffic::divert},
                  {"traffic.stop_diverting", traffic::stop_diverting}}};
}

}  // namespace backstay::chaos
