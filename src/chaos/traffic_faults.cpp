#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "chaos/families.h"
#include "chaos/traffic_drop.h"
#include "chaos/traffic_parameters.h"
#include "chaos/traffic_shape.h"
#include "chaos/traffic_survey.h"

namespace backstay::chaos {
namespace traffic {
namespace {

using Type = Parameter::Type;
constexpr auto kRequired = Parameter::Need::kRequired;
// Past the duration, after which the kernel lifts a drop even if nobody is left to undo it.
constexpr std::chrono::seconds kDropGrace{10};

std::string table_of(const Facts& facts) { return "backstay_chaos_" + facts.id(); }
std::string detour_of(const Facts& facts) { return "bs" + facts.id(); }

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
