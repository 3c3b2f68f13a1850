#include "chaos/rdma_outage.h"

#include <algorithm>

#include "base/text.h"
#include "chaos/rdma_downtime.h"
#include "chaos/rdma_kinds.h"
#include "chaos/tally.h"
#include "chaos/traffic_users.h"
#include "os/interrupt.h"
#include "os/uptime.h"

namespace backstay::chaos::rdma {
namespace {

// Fewer may be a subnet manager's sweep.
constexpr std::uint64_t kBusyPackets = 32;
constexpr Duration kLongestBaseline = std::chrono::seconds(10);

Words names_of_ports(const std::vector<Port>& ports) {
  Words names;
  for (const Port& port : ports) names.push_back(port.name);
  return names;
}

bool is_any_among(const std::vector<Port>& ports, const std::vector<Port>& used) {
  return std::ranges::find_first_of(ports, used, {}, &Port::name, &Port::name) != ports.end();
}

Result<void> plan_links(const Outage& outage, Survey& survey) {
  std::vector<Link> links;
  for (const Port& port : outage.struck) {
    auto link = plan_link(SystemFiles(), port, outage.others, ask_program);
    if (!link) return fail(link.error());
    links.push_back(std::move(*link));
    survey.targets.push_back("port " + port.name);
    if (!port.netdev.empty()) survey.targets.push_back("interface " + port.netdev);
    if (!port.is_infiniband) continue;
    survey.facts.known["switch"] = "yes";
    // Another fault must not take away the port through which this one is undone.
    survey.targets.emplace_back("InfiniBand ports");
  }
  std::ranges::sort(survey.targets);
  survey.targets.erase(std::ranges::unique(survey.targets).begin(), survey.targets.end());
  survey.facts.known["links"] = links_text(links);
  return {};
}

// A port's interface, whether Ethernet or IPoIB, loses its link with it.
Result<void> count_users_of_ports(const std::vector<Port>& ports, Survey& survey) {
  const SystemFiles files;
  Users users;
  for (const Port& port : ports) {
    users.merge(users_of_rdma_device(files, port.device));
    if (port.netdev.empty()) continue;
    auto by_ip = traffic::users_of_interface(files, {.interface = port.netdev});
    if (!by_ip) return fail(by_ip.error());
    users.merge(*by_ip);
  }
  count_users(files, users, join(names_of_ports(ports), " or "), survey);
  return {};
}

Result<void> take_baseline(const Fault& fault, const Outage& outage, const std::vector<Port>& used,
                           Survey& survey) {
  const auto before = read_traffic(SystemFiles(), used);
  const Duration start = time_since_boot();
  if (!before) return fail(before.error());
  pause_for(fault.length("baseline"));
  auto moved = read_traffic(SystemFiles(), used).and_then([&](const TrafficByPort& after) {
    return traffic_between(*before, after);
  });
  if (!moved) return fail(moved.error());
  const bool busy = std::ranges::any_of(
      outage.struck, [&](const Port& port) { return (*moved)[port.name].packets >= kBusyPackets; });
  survey.facts.known["busy"] = busy ? "yes" : "no";
  survey.facts.known["ports"] = join(names_of_ports(used), " ");
  survey.facts.known["rate"] = fmt::format("{:.0f}", bytes_per_second(*moved, time_since_boot() - start));
  return {};
}

Result<void> look_at_ports(const Fault& fault, Survey& survey) {
  auto users = find_verbs_users(fault);
  if (!users) return fail(users.error());
  std::erase_if(users->ports, [](const Port& port) { return !is_active(SystemFiles(), port.name); });
  const auto outage = choose_outage(SystemFiles(), fault, users->ports);
  if (!outage) return fail(outage.error());
  survey.components = components_of(outage->struck);
  survey.glyphs = {"ib.", "net.link_", "job."};
  return plan_links(*outage, survey)
      .and_then([&] { return count_users_of_ports(outage->struck, survey); })
      .and_then([&] { return take_baseline(fault, *outage, users->ports, survey); });
}

Result<void> check_outage(const Fault& fault) {
  if (fault.length("baseline") <= Duration(0) || fault.length("baseline") > kLongestBaseline)
    return fail("baseline must be above zero and at most {}", format_duration(kLongestBaseline));
  if (fault.has("device")) return {};
  if (split(fault.text("port"), '/').size() != 2)
    return fail("port must be a device and a number, such as mlx5_0/1");
  if (fault.count("times") == 0 || fault.length("down") <= Duration(0))
    return fail("times and down must be above zero");
  const auto fitting = static_cast<std::uint64_t>((fault.duration + fault.length("up")) /
                                                  (fault.length("down") + fault.length("up")));
  if (fault.count("times") <= fitting) return {};
  return fail("the duration has room for {}, not {}", counted(fitting, "flap"), fault.count("times"));
}

std::vector<Action> outage_actions(const Fault& fault, const Facts& facts) {
  const bool is_loss = fault.has("device");
  return {{.says = is_loss ? "take down the ports of " + fault.text("device")
                           : fmt::format("take {} down for {}, {}", fault.text("port"), fault.text("down"),
                                         counted(fault.count("times"), "time")),
           .op = is_loss ? lose_op(fault, facts) : flap_op(fault, facts),
           .undo_says = "bring the link up, with the addresses, routes and neighbours that it had",
           .undo = {bring_up_op(facts)},
           .in_background = true,
           .outlasts_reboot = facts.has("switch")}};
}

std::string lacking_for_outage() {
  const auto ports = list_ports(SystemFiles());
  if (ports.empty()) return lacking_ports();
  if (std::ranges::any_of(ports, &Port::is_infiniband))
    return lacking(true, {"ip", "smpquery", "ibportstate"});
  return lacking(true, {"ip"});
}

FaultKind outage_kind(FaultKind kind) {
  kind.caveat =
      "Everything that uses the port loses it, not only the job. On InfiniBand, the switch's end of the "
      "cable is disabled.";
  kind.parameters.push_back({.name = "baseline",
                             .type = Parameter::Type::kDuration,
                             .help = "for how long the traffic is measured beforehand",
                             .otherwise = "2s"});
  kind.needs_workload = true;
  kind.check = check_outage;
  kind.obstacle = lacking_for_outage;
  kind.look = look_at_ports;
  kind.actions = outage_actions;
  kind.hits = tallied_hits;
  return kind;
}

}  // namespace

Result<Outage> choose_outage(const SystemFiles& files, const Fault& fault, const std::vector<Port>& used) {
  const bool is_loss = fault.has("device");
  const std::string name = fault.text(is_loss ? "device" : "port");
  Outage outage;
  for (const Port& port : list_ports(files)) {
    if (is_active(files, port.name))
      ((is_loss ? port.device : port.name) == name ? outage.struck : outage.others).push_back(port);
  }
  if (!is_any_among(outage.struck, used))
    return fail("{} is not active, or the job does not have it open; its active ports are: {}", name,
                join(names_of_ports(used), ", "));
  if (is_loss && !is_any_among(outage.others, used))
    return fail("{} is the job's last active NIC; to take that away, use rdma.flap", name);
  return outage;
}

Family outage_kinds() {
  using Type = Parameter::Type;
  constexpr auto kRequired = Parameter::Need::kRequired;
  return {
      .kinds = {outage_kind({.name = "rdma.flap",
                             .summary = "Take an RDMA port down for a while, once or several times",
                             .parameters = {{.name = "port", .help = "such as mlx5_0/1", .need = kRequired},
                                            {.name = "down",
                                             .type = Type::kDuration,
                                             .help = "the length of each outage",
                                             .need = kRequired},
                                            {.name = "times",
                                             .type = Type::kCount,
                                             .help = "how many outages",
                                             .otherwise = "1"},
                                            {.name = "up",
                                             .type = Type::kDuration,
                                             .help = "for how long it is active between two",
                                             .otherwise = "5s"}}}),
                outage_kind(
                    {.name = "rdma.nic-loss",
                     .summary = "Take away one of a job's RDMA NICs, and measure what that costs",
                     .parameters = {{.name = "device", .help = "such as mlx5_1", .need = kRequired}}})},
      .ops = downtime_ops()};
}

}  // namespace backstay::chaos::rdma
