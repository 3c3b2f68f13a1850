#include <algorithm>

#include "base/hosts.h"
#include "base/text.h"
#include "catalog/spelling.h"
#include "chaos/experiment_reader.h"

namespace backstay::chaos {
namespace {

std::optional<unsigned> draw_rank(ExperimentReader& reader, const Yaml& map) {
  const Yaml* given = map.find("rank");
  if (given == nullptr) return std::nullopt;
  const auto ranks = reader.words(*given);
  const auto is_rank = [](const std::string& word) {
    return parse_u64(word).value_or(UINT64_MAX) <= INT32_MAX;
  };
  if (!ranks.empty() && std::ranges::all_of(ranks, is_rank))
    return static_cast<unsigned>(parse_u64(ranks[reader.draw(ranks.size())]).value_or(0));
  reader.refuse_key(map, "rank", "expected a rank such as 1, or a list to draw from such as [0, 1, 2]");
  return std::nullopt;
}

Workload read_workload(ExperimentReader& reader, const Yaml& map) {
  reader.keys(map, {"start", "pid_file", "command", "slurm_job", "pod", "rank"});
  Workload workload{.start = reader.command(map, "start"),
                    .pid_file = reader.path(map, "pid_file"),
                    .command = reader.text(map, "command"),
                    .slurm_job = reader.text(map, "slurm_job"),
                    .pod = reader.text(map, "pod"),
                    .rank = draw_rank(reader, map)};
  if (!workload.start.empty()) workload.started_as = reader.setting().id;
  if (!workload.is_given())
    reader.refuse(map.place, "workload needs one of start, pid_file, command, slurm_job and pod");
  if (!workload.pod.empty() && split(workload.pod, '/').size() != 2)
    reader.refuse_key(map, "pod", "expected NAMESPACE/NAME");
  return workload;
}

Route read_route(ExperimentReader& reader, const Yaml& map, const std::string& node) {
  const bool is_here = same_host(node, "localhost") || same_host(node, reader.setting().host);
  Route route{.via = is_here ? Route::Via::kLocal : Route::Via::kSsh,
              .sudo = reader.flag(map, "sudo"),
              .through = reader.text(map, "through")};
  if (map.find("via") != nullptr) route.via = static_cast<Route::Via>(reader.choice(map, "via", kViaNames));
  if (map.find("backstay") != nullptr) route.backstay = reader.text(map, "backstay");
  if (!route.through.empty() && route.via == Route::Via::kLocal)
    reader.refuse_key(map, "through", "it needs via: ssh, slurm or kubernetes");
  if (route.through.starts_with('-')) reader.refuse_key(map, "through", "it cannot start with \"-\"");
  return route;
}

std::vector<std::string> read_parameter(ExperimentReader& reader, const Yaml& map,
                                        const Parameter& parameter) {
  using enum Parameter::Type;
  const Yaml* given = map.find(parameter.name);
  std::vector<std::string> words{std::string(parameter.otherwise)};
  if (given != nullptr)
    words = parameter.type == kWords ? reader.words(*given) : std::vector{reader.text(map, parameter.name)};
  if (parameter.type == kDuration && !words.front().starts_with('0')) reader.length(map, parameter.name);
  if (parameter.type == kPath) words.front() = reader.absolute(words.front());
  if (const auto checked = check_value(parameter, words); !checked)
    reader.refuse_key(map, parameter.name, checked.error().message);
  return words;
}

const FaultKind* read_kind(ExperimentReader& reader, const Yaml& map) {
  const std::string name = reader.text(map, "kind");
  if (const FaultKind* kind = find_kind(name)) return kind;
  std::vector<std::string_view> known;
  for (const FaultKind& kind : all_kinds()) known.push_back(kind.name);
  const std::string hint = spelling_hint(name, known);
  reader.refuse_key(
      map, "kind",
      fmt::format("unknown kind \"{}\"{}", name, hint.empty() ? "; 'backstay chaos list' names them" : hint));
  return nullptr;
}

void check_fault_keys(ExperimentReader& reader, const Yaml& map, const FaultKind& kind) {
  std::vector<std::string_view> known{"kind", "node",    "workload", "duration",
                                      "via",  "through", "sudo",     "backstay"};
  std::vector<std::string_view> required{"duration"};
  if (kind.needs_workload || kind.fault_environment != nullptr) required.emplace_back("workload");
  for (const Parameter& parameter : kind.parameters) {
    known.push_back(parameter.name);
    if (parameter.need == Parameter::Need::kRequired) required.push_back(parameter.name);
  }
  reader.keys(map, known, required);
}

void check_whole_fault(ExperimentReader& reader, const Yaml& map, const FaultKind& kind, const Fault& fault) {
  if (kind.fault_environment != nullptr && fault.workload.start.empty())
    reader.refuse_key(map, "workload",
                      fmt::format("{} starts the job anew, so it needs \"start\"", kind.name));
  if (kind.check == nullptr || !reader.result()) return;
  if (const auto checked = kind.check(fault); !checked) reader.refuse(map.place, checked.error().message);
}

}  // namespace

void read_target_node(ExperimentReader& reader, Yaml fault, Experiment& experiment) {
  const auto node = std::ranges::find(fault.items, "node", &Yaml::key);
  if (node == fault.items.end() || fault.find("kind") == nullptr)
    return reader.refuse(fault.place,
                         fmt::format("fault lacks {}", fault.find("kind") != nullptr ? "node" : "kind"));
  expand_variables(reader, *node, "");
  const std::string list = join(reader.words(*node), ",");
  const auto hosts = expand_host_list(list).value_or(std::vector<std::string>());
  if (hosts.empty() || !std::ranges::all_of(hosts, is_host_name)) {
    return reader.refuse_key(
        fault, "node",
        fmt::format("expected a host, or a list to draw from such as n[01-16], found \"{}\"", list));
  }
  experiment.fault.node = hosts[reader.draw(hosts.size())];
}

void read_fault_part(ExperimentReader& reader, const Yaml& map, Experiment& experiment) {
  const FaultKind* kind = read_kind(reader, map);
  if (kind == nullptr) return;
  check_fault_keys(reader, map, *kind);
  Fault& fault = experiment.fault;
  fault.kind = kind->name;
  fault.duration = reader.length(map, "duration").value_or(Duration());
  if (const Yaml* workload = map.find("workload")) fault.workload = read_workload(reader, *workload);
  experiment.route = read_route(reader, map, fault.node);
  for (const Parameter& parameter : kind->parameters) {
    if (map.find(parameter.name) != nullptr || !parameter.otherwise.empty())
      fault.parameters.emplace(parameter.name, read_parameter(reader, map, parameter));
  }
  check_whole_fault(reader, map, *kind, fault);
}

}  // namespace backstay::chaos
