#include "diagnose/attributes.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/hosts.h"
#include "base/text.h"

namespace backstay {
namespace {

// The last value before `when`; or else the first after it, which is the best there is.
std::map<std::string_view, const Fact*> facts_of(const Story& story, std::optional<Time> when) {
  std::map<std::string_view, std::pair<std::pair<bool, Duration>, const Fact*>> best;
  for (const Source& source : story.sources) {
    for (const Fact& fact : source.facts) {
      const Time time = source.aligned(fact.time);
      const bool after = when && source.shift && time > *when;
      const std::pair rank(after, after ? time.time_since_epoch() : -time.time_since_epoch());
      const auto [entry, added] = best.try_emplace(fact.name, rank, &fact);
      if (!added && rank <= entry->second.first) entry->second = {rank, &fact};
    }
  }
  std::map<std::string_view, const Fact*> facts;
  for (const auto& [name, ranked] : best) facts[name] = ranked.second;
  return facts;
}

// Whether `theirs` fixes the value of `ours` and the other way round, wherever the logs give one.
bool says_the_same(const Attribute& ours, const Attribute& theirs) {
  std::unordered_map<std::string_view, std::string_view> forward;
  std::unordered_map<std::string_view, std::string_view> backward;
  for (std::size_t i = 0; i < ours.values.size(); ++i) {
    const std::string_view a = ours.values[i];
    const std::string_view b = theirs.values[i];
    if (a.empty()) continue;
    if (b.empty() || forward.try_emplace(a, b).first->second != b ||
        backward.try_emplace(b, a).first->second != a)
      return false;
  }
  return true;
}

}  // namespace

Attributes::Attributes(const std::vector<Story>& stories, const Inventory& inventory,
                       std::vector<std::string>& warnings)
    : stories_(stories), inventory_(inventory), row_of_(stories.size()) {
  if (!has_inventory()) return;
  std::unordered_map<std::string, std::vector<std::size_t>> rows;
  for (std::size_t row = 0; row < inventory.hosts.size(); ++row)
    rows[short_host_name(inventory.hosts[row])].push_back(row);
  std::unordered_map<std::string, std::size_t> namesakes;
  for (const Story& story : stories) ++namesakes[short_host_name(story.host)];
  std::vector<bool> logged(inventory.hosts.size());
  std::vector<std::string> unlisted;
  for (std::size_t host = 0; host < stories.size(); ++host) {
    const std::string& name = stories[host].host;
    auto matches = rows[short_host_name(name)];
    // With one row and one host of that name, a different domain is only another network's name for the host.
    if (matches.size() > 1 || namesakes[short_host_name(name)] > 1)
      std::erase_if(matches, [&](auto row) { return !same_host(inventory.hosts[row], name); });
    if (matches.size() == 1) {
      row_of_[host] = matches.front();
      logged[matches.front()] = true;
    } else if (!name.empty()) {
      unlisted.push_back(name);
    }
  }
  std::vector<std::string> unlogged;
  for (std::size_t row = 0; row < logged.size(); ++row) {
    if (logged[row]) continue;
    unlogged_rows_.push_back(row);
    unlogged.push_back(inventory.hosts[row]);
  }
  if (!unlisted.empty())
    warnings.push_back(fmt::format("{} with logs but no row in the inventory: {}",
                                   counted(unlisted.size(), "host"), some_hosts(unlisted, 200)));
  if (!unlogged.empty())
    warnings.push_back(fmt::format("{} in the inventory but with no logs: {}",
                                   counted(unlogged.size(), "host"), some_hosts(unlogged, 200)));
}

bool Attributes::assumes_unlogged_are_healthy(const std::set<std::size_t>& failed) const {
  std::size_t healthy = 0;
  for (std::size_t host = 0; host < stories_.size(); ++host)
    healthy += row_of_[host] && !failed.contains(host) ? 1 : 0;
  return healthy * 10 < failed.size() && unlogged_rows_.size() > healthy;
}

std::vector<CommonCause> Attributes::common_causes(const std::set<std::size_t>& failed,
                                                   std::optional<Time> when) const {
  return find_common_causes(population(failed, when));
}

const std::string& Attributes::name_of(std::size_t host) const {
  return host < stories_.size() ? stories_[host].host : inventory_.hosts[*row_of(host)];
}

std::optional<std::size_t> Attributes::row_of(std::size_t host) const {
  return host < row_of_.size() ? row_of_[host] : unlogged_rows_[host - row_of_.size()];
}

Where Attributes::describe(std::size_t host, std::optional<Time> when) const {
  Where known;
  const auto row = row_of(host);
  for (const Attribute& column : inventory_.attributes) {
    if (row && !column.values[*row].empty()) known.emplace_back(column.name, column.values[*row]);
  }
  if (host >= stories_.size()) return known;
  for (const auto& [name, fact] : facts_of(stories_[host], when)) {
    if (std::ranges::count(known, fact->value, &Where::value_type::second) == 0)
      known.emplace_back(fmt::format("{} (logs)", name), fact->value);
  }
  return known;
}

Population Attributes::population(const std::set<std::size_t>& failed, std::optional<Time> when) const {
  auto rows = row_of_;
  if (assumes_unlogged_are_healthy(failed))
    rows.insert(rows.end(), unlogged_rows_.begin(), unlogged_rows_.end());
  Population population;
  for (std::size_t unit = 0; unit < rows.size(); ++unit) population.failed.push_back(failed.contains(unit));
  for (const Attribute& column : inventory_.attributes) {
    auto& values = population.attributes.emplace_back(Attribute{column.name}).values;
    values.reserve(rows.size());
    for (const auto& row : rows) values.push_back(row ? column.values[*row] : "");
  }
  for (Attribute& learnt : from_logs(when)) {
    learnt.values.resize(rows.size());
    const auto columns = std::span(population.attributes).first(inventory_.attributes.size());
    if (std::ranges::any_of(columns, [&](const Attribute& column) { return says_the_same(learnt, column); }))
      continue;
    if (std::ranges::any_of(
            columns, [&](const Attribute& column) { return equal_ignoring_case(column.name, learnt.name); }))
      learnt.name += " (logs)";
    population.attributes.push_back(std::move(learnt));
  }
  return population;
}

std::vector<Attribute> Attributes::from_logs(std::optional<Time> when) const {
  std::map<std::string_view, std::vector<std::string>> columns;
  for (std::size_t host = 0; host < stories_.size(); ++host) {
    for (const auto& [name, fact] : facts_of(stories_[host], when)) {
      columns.try_emplace(name, stories_.size()).first->second[host] = fact->value;
    }
  }
  std::vector<Attribute> attributes;
  attributes.reserve(columns.size());
  for (auto& [name, values] : columns) attributes.push_back({std::string(name), std::move(values)});
  return attributes;
}

std::string some_hosts(const std::vector<std::string>& hosts, std::size_t most_bytes) {
  auto sorted = hosts;
  std::ranges::sort(sorted, natural_less);
  const auto list = [&](std::size_t count) {
    return join(compress_host_list({sorted.begin(), sorted.begin() + static_cast<std::ptrdiff_t>(count)}),
                ", ");
  };
  if (std::string all = list(sorted.size()); all.size() <= most_bytes || sorted.size() == 1) return all;
  std::size_t shown = 1;
  while (shown + 1 < std::min<std::size_t>(sorted.size(), 200) && list(shown + 1).size() <= most_bytes)
    ++shown;
  return fmt::format("{} and {} more", list(shown), with_commas(sorted.size() - shown));
}

}  // namespace backstay
