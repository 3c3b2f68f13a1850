#include <algorithm>

#include "base/text.h"
#include "topology/slurm_records.h"
#include "topology/source_text.h"
#include "topology/wiring.h"

namespace backstay::topology {
namespace {

constexpr std::size_t kLongestSwitchName = 64;

Result<std::vector<std::size_t>> number_children(const SlurmRecord& record, const NameNumbers& switches) {
  const auto names = expand_listed(record.switches);
  if (!names) return fail("{}: {}", record.place, names.error().message);
  std::vector<std::size_t> children;
  for (const std::string& name : *names) {
    const auto child = switches.find(name);
    if (!child) {
      return fail("{}: unknown switch \"{}\" under \"{}\"; nothing defines it", record.place, excerpt(name),
                  record.name);
    }
    children.push_back(*child);
  }
  return children;
}

Result<Wiring::Switch> read_switch(const SlurmRecord& record, const NameNumbers& switches,
                                   NameNumbers& nodes) {
  if (record.name.size() > kLongestSwitchName) {
    return fail("{}: the name \"{}\" is longer than the {} characters that Slurm takes", record.place,
                excerpt(record.name), kLongestSwitchName);
  }
  if (!record.nodes.empty() && !record.switches.empty()) {
    return fail("{}: switch \"{}\" has both nodes and switches; give its nodes a leaf of their own",
                record.place, record.name);
  }
  auto own = number_nodes(record, nodes);
  if (!own) return fail(own.error());
  auto children = number_children(record, switches);
  if (!children) return fail(children.error());
  return Wiring::Switch{.name = record.name, .nodes = std::move(*own), .children = std::move(*children)};
}

// Walks without recursion, so that a long cycle is told as a cycle and not as a long chain.
class Leveller {
 public:
  Leveller(const std::vector<SlurmRecord>& records, std::vector<Wiring::Switch>& switches)
      : records_(records), switches_(switches), states_(switches.size()) {}

  Result<void> level(std::size_t start) {
    if (states_[start] == State::kNew) enter(start);
    while (!trail_.empty()) {
      auto& [current, next] = trail_.back();
      const auto& children = switches_[current].children;
      if (auto stepped = next < children.size() ? visit(children[next++]) : leave(current); !stepped)
        return stepped;
    }
    return {};
  }

 private:
  enum class State : std::uint8_t { kNew, kOpen, kDone };

  void enter(std::size_t i) {
    states_[i] = State::kOpen;
    trail_.emplace_back(i, 0);
  }

  Result<void> visit(std::size_t i) {
    if (states_[i] == State::kOpen)
      return fail("{}: switches form a cycle: {}", records_[trail_.back().first].place, cycle_from(i));
    if (states_[i] == State::kNew) enter(i);
    return {};
  }

  Result<void> leave(std::size_t i) {
    Wiring::Switch& one = switches_[i];
    for (const std::size_t child : one.children) one.level = std::max(one.level, switches_[child].level + 1);
    if (one.level >= kMostLevels)
      return fail("{}: switch \"{}\" makes more than {} levels", records_[i].place, one.name, kMostLevels);
    states_[i] = State::kDone;
    trail_.pop_back();
    return {};
  }

  std::string cycle_from(std::size_t first) const {
    constexpr std::size_t kShown = 8;
    std::vector<std::string> names;
    for (const auto& [i, next] : trail_) {
      if (names.empty() && i != first) continue;
      if (names.size() <= kShown) names.push_back(names.size() < kShown ? switches_[i].name : "...");
    }
    return fmt::format("{} > {}", join(names, " > "), switches_[first].name);
  }

  const std::vector<SlurmRecord>& records_;
  std::vector<Wiring::Switch>& switches_;
  std::vector<State> states_;
  std::vector<std::pair<std::size_t, std::size_t>> trail_;  // a switch, and the next of its children
};

}  // namespace

Result<Topology> draft_tree(const std::vector<SlurmRecord>& records, const std::string& path) {
  const auto switches = check_records(records, "switch");
  if (!switches) return fail(switches.error());
  Wiring wiring;
  NameNumbers nodes;
  std::vector<std::string> empty;
  for (const SlurmRecord& record : records) {
    auto one = read_switch(record, *switches, nodes);
    if (!one) return fail(one.error());
    if (one->nodes.empty() && one->children.empty()) empty.push_back(record.name);
    wiring.switches.push_back(std::move(*one));
  }
  Leveller leveller(records, wiring.switches);
  for (std::size_t i = 0; i < records.size(); ++i) {
    if (const auto levelled = leveller.level(i); !levelled) return fail(levelled.error());
  }
  if (!empty.empty())
    wiring.warnings.push_back(fmt::format("{}: no nodes or switches are under {}", path, some_of(empty)));
  wiring.nodes = nodes.names();
  return reduce_wiring(std::move(wiring), path);
}

}  // namespace backstay::topology
