#include "chaos/experiment_reader.h"

namespace backstay::chaos {
namespace {

constexpr std::size_t kMostAbortRules = 16;  // each has a thread
constexpr double kHottestGpu = 125;

void read_blast_radius(ExperimentReader& reader, const Yaml& map, Safety& safety) {
  reader.keys(map, {"nodes", "processes", "gpus"}, {"nodes", "processes", "gpus"});
  safety.nodes = reader.count(map, "nodes");
  safety.limits.processes = reader.count(map, "processes");
  safety.limits.gpus = reader.count(map, "gpus");
  if (safety.nodes == 0) reader.refuse_key(map, "nodes", "the fault strikes one node, which is more than 0");
}

std::optional<double> read_gpu_limit(ExperimentReader& reader, const Yaml& map, std::string_view key,
                                     std::string_view unit, const FaultKind& kind) {
  const Yaml* given = map.find(key);
  if (given != nullptr && given->text == "none") {
    if (kind.loads_gpus)
      reader.refuse_key(map, key, fmt::format("{} loads GPUs, so it needs this limit", kind.name));
    return std::nullopt;
  }
  const auto limit = reader.number(map, key, unit);
  if (limit.value_or(1) <= 0) reader.refuse_key(map, key, "expected a limit above zero, or none");
  return limit;
}

AbortRule read_abort_rule(ExperimentReader& reader, Yaml map, const Experiment& experiment) {
  map.key = "abort";
  AbortRule rule{.measure = experiment.steady_state.measure};
  if (reader.one_of(map, {"promql", "command", "run_log"})) {
    rule.measure = read_measure(reader, map, {"below", "above", "for"}, experiment);
  } else {
    reader.keys(map, {"below", "above", "for", "promql", "command", "run_log"});
  }
  rule.safe = read_bounds(reader, map, "below", "above");
  rule.lasting = reader.length(map, "for").value_or(Duration());
  if (!rule.safe.at_least && !rule.safe.at_most)
    reader.refuse(map.place, "abort: a threshold needs below or above");
  return rule;
}

void read_abort_rules(ExperimentReader& reader, const Yaml& list, Experiment& experiment) {
  if (list.kind != Yaml::Kind::kList || list.items.size() > kMostAbortRules) {
    return reader.refuse(
        list.place,
        fmt::format("abort: expected a list of at most {} thresholds; [] for none", kMostAbortRules));
  }
  for (const Yaml& item : list.items)
    experiment.safety.aborts.push_back(read_abort_rule(reader, item, experiment));
}

}  // namespace

void read_safety(ExperimentReader& reader, const Yaml& map, Experiment& experiment) {
  reader.keys(map, {"blast_radius", "max_duration", "max_temperature", "max_power", "abort", "lease"},
              {"blast_radius", "max_duration", "max_temperature", "max_power", "abort"},
              "; to do without, write max_temperature: none, max_power: none or abort: []");
  if (!reader.result()) return;
  Safety& safety = experiment.safety;
  read_blast_radius(reader, *map.find("blast_radius"), safety);
  safety.max_duration = reader.length(map, "max_duration").value_or(Duration());
  if (experiment.fault.duration > safety.max_duration)
    reader.refuse_key(map, "max_duration",
                      fmt::format("it is less than the fault's duration, {}; raise this, or shorten that",
                                  span_text(experiment.fault.duration)));
  const FaultKind& kind = *find_kind(experiment.fault.kind);
  if (experiment.fault.workload.rank && kind.name.starts_with("workload.") && safety.limits.processes == 0)
    reader.refuse_key(*map.find("blast_radius"), "processes",
                      "the fault strikes a rank, which is more than 0");
  safety.limits.celsius = read_gpu_limit(reader, map, "max_temperature", "C", kind);
  if (safety.limits.celsius > kHottestGpu)
    reader.refuse_key(map, "max_temperature",
                      "no GPU gets so hot, so this would never abort; give such as 85C, or none");
  safety.limits.watts = read_gpu_limit(reader, map, "max_power", "W", kind);
  safety.limits.lease = reader.length(map, "lease").value_or(safety.limits.lease);
  if (safety.limits.lease < std::chrono::seconds(1))
    reader.refuse_key(map, "lease", "it must be at least 1s");
  read_abort_rules(reader, *map.find("abort"), experiment);
}

void read_placement_rule(ExperimentReader& reader, const Yaml& value, Experiment& experiment) {
  using enum PlacementRule::Wants;
  if (value.text == "unchanged" || value.text == "none") return;
  const bool avoids = value.find("avoids_node") != nullptr;
  if (value.kind == Yaml::Kind::kMap) reader.keys(value, {"avoids_node", "unchanged", "command", "within"});
  if (!reader.flag(value, avoids ? "avoids_node" : "unchanged")) {
    return reader.refuse(value.place,
                         "placement: expected unchanged, {avoids_node: true, command: [...], within: 60s} or "
                         "{unchanged: true, command: [...]}");
  }
  const auto keys = avoids ? std::vector<std::string_view>{"avoids_node", "command", "within"}
                           : std::vector<std::string_view>{"unchanged", "command"};
  reader.keys(value, keys, keys);
  experiment.placement = {avoids ? kAvoidance : kSameness, reader.command(value, "command"),
                          reader.length(value, "within").value_or(Duration())};
}

}  // namespace backstay::chaos
