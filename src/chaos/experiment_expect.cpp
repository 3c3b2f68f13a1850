#include <fmt/ranges.h>

#include <algorithm>

#include "base/hosts.h"
#include "base/text.h"
#include "catalog/pattern.h"
#include "catalog/spelling.h"
#include "chaos/experiment_reader.h"

namespace backstay::chaos {
namespace {

using By = Expectation::By;
using KeyNames = std::vector<std::string_view>;

constexpr std::size_t kMostExpectations = 64;  // each has a thread

// "log" is a check by itself, or else where a run event is sought.
By check_named_in(ExperimentReader& reader, const Yaml& map) {
  if (map.find("run_event") != nullptr) return By::kRunEvent;
  const auto found = reader.one_of(map, {kExpectationKeys.begin(), kExpectationKeys.end()});
  return found ? static_cast<By>(*found) : By::kSteadyState;
}

// The keys that go with a check, and how many of the first are required.
std::pair<KeyNames, std::size_t> keys_of_check(By by) {
  switch (by) {
    case By::kAlert:
      return {{"alert", "where"}, 1};
    case By::kPromql:
      return {{"promql", "at_least", "at_most"}, 1};
    case By::kCommand:
      return {{"command", "matches"}, 1};
    case By::kLog:
      return {{"log", "matches"}, 2};
    case By::kRunEvent:
      return {{"run_event", "log", "where"}, 1};
    case By::kSlurmNode:
      return {{"slurm_node", "state", "matches"}, 2};
    case By::kSlurmJob:
      return {{"slurm_job", "state"}, 2};
    case By::kKubernetesNode:
      return {{"kubernetes_node", "cordoned", "taint", "condition"}, 1};
    case By::kSteadyState:
      break;
  }
  return {{kExpectationKeys.begin(), kExpectationKeys.end()}, 0};
}

void check_expectation_keys(ExperimentReader& reader, const Yaml& map, By by) {
  auto [known, needed] = keys_of_check(by);
  known.insert(known.begin(), {"link", "within"});
  reader.keys(map, known);
  if (map.find("within") == nullptr)
    reader.refuse(map.place, "expect: each response needs its deadline, such as within: 60s");
  known.resize(needed + 2);
  for (const std::string_view key : known) {
    if (map.find(key) == nullptr) reader.refuse(map.place, fmt::format("expect: this one lacks {}", key));
  }
}

std::vector<std::string> read_slurm_states(ExperimentReader& reader, const Yaml& given, By by) {
  const KeyNames known =
      by == By::kSlurmNode
          ? KeyNames{"drain",
                     "down",
                     "fail",
                     "idle",
                     "mixed",
                     "allocated",
                     "completing",
                     "maintenance",
                     "reserved",
                     "not_responding",
                     "reboot_requested",
                     "reboot_issued"}
          : KeyNames{"requeued",  "pending", "running", "suspended", "completing", "completed",
                     "cancelled", "failed",  "timeout", "node_fail", "preempted",  "out_of_memory"};
  auto states = reader.names(given);
  if (states.empty()) reader.refuse(given.place, "state: expected a state, or a list of them");
  for (std::string& state : states) {
    if (std::ranges::count(known, lower(state)) == 0)
      reader.refuse(given.place,
                    fmt::format("state: unknown state \"{}\"{}", state, spelling_hint(state, known)));
    for (char& c : state) c = is_letter(c) ? static_cast<char>(c & ~0x20) : c;
  }
  return states;
}

std::map<std::string, std::string> read_where(ExperimentReader& reader, const Yaml& map) {
  if (map.kind != Yaml::Kind::kMap)
    reader.refuse(map.place, "where: expected names and values, such as {host: n1}");
  std::map<std::string, std::string> where;
  for (const Yaml& member : map.items) {
    if (!std::ranges::all_of(member.key, [](char c) { return is_alnum(c) || c == '_'; }))
      reader.refuse(member.key_place, "where: a name has only letters, digits and \"_\"");
    where[member.key] = reader.text(map, member.key);
  }
  return where;
}

void read_run_event(ExperimentReader& reader, const Yaml& map, const Measure& steady, Expectation& expected) {
  constexpr std::array<std::string_view, 8> kEvents{"attempt", "training", "incident", "straggler",
                                                    "pace",    "change",   "warning",  "end"};
  reader.choice(map, "run_event", kEvents);
  if (expected.log.empty() && steady.source == Measure::Source::kRunLog) expected.log = steady.text;
  if (expected.log.empty()) reader.refuse_key(map, "run_event", "name the file of --events, as log: FILE");
}

void read_kubernetes_wish(ExperimentReader& reader, const Yaml& map, Expectation& expected) {
  reader.one_of(map, {"cordoned", "taint", "condition"});
  expected.cordoned = reader.flag(map, "cordoned");
  expected.taint = reader.text(map, "taint");
  expected.condition = reader.text(map, "condition");
  if (!expected.condition.empty() && !contains(expected.condition, "=")) expected.condition += "=True";
  if (!expected.cordoned && expected.taint.empty() && expected.condition.empty())
    reader.refuse_key(map, "kubernetes_node", "add cordoned: true, taint: KEY or condition: TYPE");
}

void read_check(ExperimentReader& reader, const Yaml& map, const Experiment& experiment,
                Expectation& expected) {
  const By by = expected.by;
  const std::string_view key = kExpectationKeys.at(static_cast<std::size_t>(by));
  if (by != By::kCommand && by != By::kLog) expected.subject = reader.text(map, key);
  if (by == By::kAlert || by == By::kPromql) require_prometheus(reader, map, experiment);
  if (by == By::kRunEvent) read_run_event(reader, map, experiment.steady_state.measure, expected);
  if (by >= By::kSlurmNode && !is_host_name(expected.subject))
    reader.refuse_key(map, key, fmt::format("expected one name or id, found \"{}\"", expected.subject));
  if (by == By::kKubernetesNode) read_kubernetes_wish(reader, map, expected);
  if (const Yaml* states = map.find("state")) expected.states = read_slurm_states(reader, *states, by);
  if (const Yaml* where = map.find("where")) expected.where = read_where(reader, *where);
  if (expected.matches.empty()) return;
  if (const auto sound = Pattern(expected.matches).check(); !sound)
    reader.refuse_key(map, "matches", sound.error().message);
}

Expectation read_expectation(ExperimentReader& reader, const Yaml& map, const Experiment& experiment) {
  const By by = check_named_in(reader, map);
  check_expectation_keys(reader, map, by);
  Expectation expected{.link = static_cast<Link>(reader.choice(map, "link", std::span(kLinkNames).first(4))),
                       .within = reader.length(map, "within").value_or(Duration()),
                       .by = by,
                       .command = reader.command(map, "command"),
                       .log = reader.path(map, "log"),
                       .matches = reader.text(map, "matches"),
                       .bounds = read_bounds(reader, map, "at_least", "at_most")};
  if (by != By::kSteadyState) {
    read_check(reader, map, experiment, expected);
  } else if (expected.link != Link::kRecovered) {
    reader.refuse(map.place, fmt::format("expect: say how \"{}\" shows, with one of {}",
                                         link_name(expected.link), fmt::join(kExpectationKeys, ", ")));
  }
  return expected;
}

}  // namespace

void read_expectations(ExperimentReader& reader, const Yaml& list, Experiment& experiment) {
  if (list.kind != Yaml::Kind::kList || list.items.size() > kMostExpectations) {
    return reader.refuse(list.place, fmt::format("expect: expected a list of at most {}, such as "
                                                 "[{{link: recovered, within: 60s}}]",
                                                 kMostExpectations));
  }
  for (const Yaml& item : list.items) experiment.expect.push_back(read_expectation(reader, item, experiment));
  std::ranges::stable_sort(experiment.expect, {}, &Expectation::link);
}

}  // namespace backstay::chaos
