#include "topology/peers.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace backstay::topology {
namespace {

using Lists = std::vector<std::vector<std::size_t>>;

// Bounds the work where a member hangs on thousands of unlike switches.
constexpr std::size_t kMostModelsOfMember = 16;

std::size_t member_count(const Lists& served) {
  std::size_t count = 0;
  for (const auto& members : served) {
    for (const std::size_t member : members) count = std::max(count, member + 1);
  }
  return count;
}

struct Tally {
  std::map<std::size_t, std::size_t> counts;

  // The first of equals, with its count.
  std::pair<std::size_t, std::size_t> most() const {
    if (counts.empty()) return {0, 0};
    return *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  }
};

// For each switch, its model: a switch at least as large, more than half of whose members it has. Likeness is
// not passed on from one switch to the next, since a few wrong cables would then chain all into one.
std::vector<std::size_t> find_models(const Lists& served, std::size_t members) {
  std::vector<std::size_t> order(served.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return served[i].size(); });
  std::vector<std::size_t> models(served.size());
  Lists models_of_member(members);
  for (const std::size_t i : order) {
    Tally shared;
    for (const std::size_t member : served[i]) {
      for (const std::size_t model : models_of_member[member]) ++shared.counts[model];
    }
    std::erase_if(shared.counts, [&](const auto& of) { return 2 * of.second <= served[of.first].size(); });
    models[i] = shared.counts.empty() ? i : shared.most().first;
    if (models[i] != i) continue;
    for (const std::size_t member : served[i]) {
      if (models_of_member[member].size() < kMostModelsOfMember) models_of_member[member].push_back(i);
    }
  }
  return models;
}

// For each member, the model of the switches that take it.
std::vector<std::size_t> vote(const Lists& served, const std::vector<std::size_t>& models,
                              std::size_t members, Tie tie) {
  Lists followers(served.size());
  for (std::size_t i = 0; i < served.size(); ++i) followers[models[i]].push_back(i);
  const auto wins_tie = [&](std::size_t a, std::size_t b) {
    return tie == Tie::kToSmaller ? served[a].size() < served[b].size() : served[a].size() > served[b].size();
  };
  std::vector<std::size_t> winners(members);
  std::vector<std::size_t> most(members);
  std::vector<std::size_t> links(members);
  for (std::size_t model = 0; model < served.size(); ++model) {
    for (const std::size_t i : followers[model]) {
      for (const std::size_t member : served[i]) {
        if (++links[member] < most[member]) continue;
        if (links[member] > most[member] || wins_tie(model, winners[member])) winners[member] = model;
        most[member] = links[member];
      }
    }
    for (const std::size_t i : followers[model]) {
      for (const std::size_t member : served[i]) links[member] = 0;
    }
  }
  return winners;
}

// The winner that a switch goes with. One that adds to no winner of its own, such as a rail with many links
// missing, goes with the winner of most of its members, if there is one.
std::optional<std::size_t> home_of(const std::vector<std::size_t>& members, std::size_t model,
                                   const std::vector<std::size_t>& winners) {
  Tally tally;
  for (const std::size_t member : members) ++tally.counts[winners[member]];
  const auto [winner, count] = tally.most();
  if (tally.counts.contains(model)) return model;
  return 3 * count > 2 * members.size() ? std::optional(winner) : std::nullopt;
}

}  // namespace

PeerGrouping group_peers(const Lists& served, Tie tie) {
  const std::size_t members = member_count(served);
  const auto models = find_models(served, members);
  const auto winners = vote(served, models, members, tie);
  PeerGrouping grouping;
  std::vector<std::optional<std::size_t>> places(served.size());
  std::vector<bool> taken(members);
  for (std::size_t i = 0; i < served.size(); ++i) {
    const auto home = home_of(served[i], models[i], winners);
    if (!home && !served[i].empty()) grouping.crossing.push_back(i);
    if (!home) continue;
    if (!places[*home]) {
      places[*home] = grouping.groups.size();
      grouping.groups.emplace_back();
    }
    Peers& peers = grouping.groups[*places[*home]];
    peers.switches.push_back(i);
    for (const std::size_t member : served[i]) {
      if (winners[member] != *home) {
        grouping.strays.push_back({.member = member, .to = i});
      } else if (!taken[member]) {
        taken[member] = true;
        peers.members.push_back(member);
      }
    }
  }
  return grouping;
}

}  // namespace backstay::topology
