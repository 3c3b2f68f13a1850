#include "base/text.h"
#include "catalog/spelling.h"
#include "cli/controller_access.h"
#include "cli/place_request.h"
#include "cluster/kubernetes_scheduler.h"
#include "cluster/slurm_scheduler.h"
#include "controller/node_client.h"
#include "os/machine.h"
#include "placement/health_live.h"
#include "placement/health_table.h"
#include "view/folded.h"

namespace backstay {
namespace {

using placement::FleetHealth;
using topology::Topology;

Result<void> add_tables(const Arguments& arguments, const Topology& topology, FleetHealth& health) {
  const placement::TableReading reading{.workload = arguments.one("--class"), .now = wall_clock()};
  for (const std::string& path : arguments.all("--health")) {
    if (auto added = add_health_file(path, reading, topology, health); !added) return added;
  }
  if (!arguments.has("--class") || health.workloads.contains(heading_key(reading.workload))) return {};
  return fail("--class: no --health table has speeds for \"{}\"{}", reading.workload,
              health.workloads.empty()
                  ? ""
                  : spelling_hint(reading.workload, {health.workloads.begin(), health.workloads.end()}));
}

Result<void> add_controller(const Arguments& arguments, const Topology& topology, FleetHealth& health) {
  const auto access = controller_access(arguments);
  if (!arguments.has(kControllerOption.name) && access.url.empty()) return {};
  auto client = fleet::ControllerClient::to(access);
  if (!client) return fail(client.error());
  const auto nodes = fleet::fetch_nodes(*client, {});
  if (!nodes) return fail(nodes.error());
  return add_controller_health(*nodes, topology, health);
}

Result<std::unique_ptr<fleet::Scheduler>> scheduler_from(const Arguments& arguments) {
  if (arguments.one("--scheduler") != "kubernetes")
    return fleet::slurm_scheduler({.partitions = arguments.all("--partition")});
  if (arguments.has("--partition")) return fail("--partition goes only with Slurm");
  return fleet::kubernetes_scheduler({});
}

Result<void> add_scheduler(const Arguments& arguments, const Topology& topology, FleetHealth& health) {
  if (!arguments.has("--scheduler") && !arguments.has("--partition")) return {};
  const auto scheduler = scheduler_from(arguments);
  if (!scheduler) return fail(scheduler.error());
  const auto seen = (*scheduler)->look();
  if (!seen) return fail(seen.error());
  return add_scheduler_states(*seen, topology, health);
}

// An empty list is no error: sinfo prints that when nothing is idle.
Result<std::vector<std::string>> hosts_or_none_of(const Arguments& arguments, std::string_view option) {
  const std::string lists = join(arguments.all(option), " ");
  if (auto hosts = placement::hosts_in_lists(lists)) return std::move(*hosts);
  return fail("{}: expected a host list such as n[001-004], found \"{:.80}\"", option, lists);
}

// Gives the state to the nodes that the option lists, or else to all others.
Result<void> add_list(const Arguments& arguments, std::string_view option, bool to_listed,
                      std::string_view state, const Topology& topology, FleetHealth& health) {
  if (!arguments.has(option)) return {};
  const auto hosts = hosts_or_none_of(arguments, option);
  if (!hosts) return fail(hosts.error());
  const placement::NodeFinder finder(topology);
  std::vector<bool> is_listed(topology.nodes.size());
  std::vector<std::string> strangers;
  for (const std::string& host : *hosts) {
    const auto nodes = finder.find(host);
    if (nodes.empty()) strangers.push_back(host);
    for (const std::size_t node : nodes) is_listed[node] = true;
  }
  if (!strangers.empty())
    health.warnings.push_back(fmt::format("{}: not in the topology: {}", option, folded(strangers, 100)));
  for (std::size_t node = 0; node < is_listed.size(); ++node) {
    if (is_listed[node] == to_listed) health.nodes[node].add_state(state);
  }
  return {};
}

}  // namespace

Result<FleetHealth> fleet_health_from(const Arguments& arguments, const Topology& topology) {
  FleetHealth health = placement::health_of(topology);
  return add_tables(arguments, topology, health)
      .and_then([&] { return add_controller(arguments, topology, health); })
      .and_then([&] { return add_scheduler(arguments, topology, health); })
      .and_then([&] { return add_list(arguments, "--exclude", true, "excluded", topology, health); })
      .and_then([&] { return add_list(arguments, "--free", false, "not free", topology, health); })
      .map([&] { return std::move(health); });
}

}  // namespace backstay
