#include <set>

#include "formats/json.h"
#include "fuzz/parts.h"
#include "placement/health_table.h"
#include "placement/placement.h"
#include "placement/views.h"
#include "topology/reading.h"

namespace backstay {
namespace {

const topology::Topology& eight_nodes() {
  static const auto parsed =
      topology::parse_topology(
          "SwitchName=a Nodes=n[1-4]\nSwitchName=b Nodes=n[5-8]\nSwitchName=s Switches=a,b", "t")
          .value();
  return parsed;
}

void place_and_check(const placement::FleetHealth& health, const placement::Job& job) {
  const auto placed = place(eight_nodes(), health, job);
  if (!placed) return;
  const auto hosts = placed->hosts();
  require(std::set(hosts.begin(), hosts.end()).size() == job.nodes, "a job gets the nodes that it asks for");
  for (const std::string& host : hosts)
    require(health.nodes.at(host.back() - '1').states.empty(), "only free nodes are taken");
  require(parse_json(to_json(*placed)).has_value(), "a placement is JSON");
}

}  // namespace

void fuzz_health_table(std::string_view bytes) {
  for (const Table& table : parse_tables(bytes, "health").value_or(std::vector<Table>())) {
    auto health = placement::health_of(eight_nodes());
    if (!add_health_table(table, "health", {.workload = "bert"}, eight_nodes(), health)) continue;
    place_and_check(health, {.nodes = 3});
    place_and_check(health, {.nodes = 2, .gpus_per_node = 1, .is_low_priority = true});
  }
}

void fuzz_run_log(std::string_view bytes) {
  const auto log = parse_run_log(bytes, "log");
  if (!log) return;
  auto health = placement::health_of(eight_nodes());
  health.nodes[0].speed = 0.7;
  health.nodes[1].speed = 1;
  place_and_check(health,
                  {.nodes = 2, .sensitivity = learn_sensitivity(log->attempts, eight_nodes(), health)});
}

}  // namespace backstay
