#include "diagnose/grouping.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "diagnose/timeline.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;
using Kind = Group::Kind;
using Run = std::vector<Episode>;  // by start

constexpr std::size_t kLeastHosts = 3;

// Heat shows as a leak on one host and as a hot GPU on the next.
Category family_of(const Episode& episode) {
  return episode.glyph->category == Category::kGpuThermal ? Category::kCooling : episode.glyph->category;
}

// These spread from host to host, so even a sharp wave is only a part of the incident.
bool spreads(Category family) { return family == Category::kAttestation || family == Category::kCooling; }

Duration longest_pause(Category family) {
  if (family == Category::kAttestation) return 3h;
  return family == Category::kCooling ? 30min : 120min;
}

std::vector<Run> split_at_gaps(Run run, Duration gap) {
  std::vector<Run> parts;
  for (Episode& episode : run) {
    if (parts.empty() || episode.start() - parts.back().back().start() > gap) parts.emplace_back();
    parts.back().push_back(std::move(episode));
  }
  return parts;
}

std::set<std::size_t> hosts_of(const Run& run) {
  std::set<std::size_t> hosts;
  for (const Episode& episode : run) hosts.insert(episode.host);
  return hosts;
}

Duration width_of(const Run& run) { return run.back().start() - run.front().start(); }

Group make_group(Kind kind, Run run) {
  Group group;
  group.kind = kind;
  for (Episode& episode : run) group.add(std::move(episode));
  // The first episode stands for the group while others are tried against it. Among ties, that must not go by
  // name.
  std::swap(group.episodes.front(), group.episodes[&group.typical() - group.episodes.data()]);
  return group;
}

bool is_storm(const Run& run, std::size_t chain_hosts) {
  const auto hosts = hosts_of(run).size();
  if (hosts == 2) return chain_hosts == 2 && width_of(run) <= 10s;
  const bool sharp = hosts >= 5 && run[run.size() * 3 / 4].start() - run[run.size() / 4].start() <= 10s;
  return hosts >= kLeastHosts && (sharp || (width_of(run) <= 2min && hosts * 10 >= chain_hosts * 3));
}

// On a large fleet some faults never pause. Takes out a few seconds that hold far more than their share.
std::optional<Run> take_spike(Run& run) {
  constexpr Duration kWidth = 5s;
  if (width_of(run) <= 2min) return std::nullopt;
  std::vector<Tick> ticks;
  for (const Episode& episode : run) ticks.push_back({episode.start(), episode.host});
  const auto spike = densest(ticks, kWidth);
  const double usual = static_cast<double>(run.size() - spike.size()) * kWidth / width_of(run);
  if (static_cast<double>(count_hosts(spike)) < 8 + 10 * usual || spike.size() == run.size())
    return std::nullopt;
  const auto first = run.begin() + (spike.data() - ticks.data());
  Run taken(std::make_move_iterator(first), std::make_move_iterator(first + std::ssize(spike)));
  run.erase(first, first + std::ssize(spike));
  return taken;
}

// Whether so many of a family's episodes would hardly fall so close together by chance.
bool is_concentrated(const Run& run, std::size_t in_family, Duration span) {
  const double share = std::chrono::duration<double>(width_of(run) + 1min) / std::max<Duration>(span, 1h);
  const auto n = static_cast<double>(in_family);
  const auto k = static_cast<double>(hosts_of(run).size());
  const double log_ways = std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1);
  return log_ways + std::log(k) + (k - 1) * std::log(share) < std::log(0.002);
}

class Grouper {
 public:
  Grouper(const std::vector<Story>& stories, Duration span, const SharesCause& shares_cause)
      : stories_(stories), span_(span), shares_cause_(shares_cause) {}

  std::vector<Group> group(Run episodes) {
    std::ranges::stable_sort(episodes, {}, &Episode::start);
    std::map<Category, Run> by_family;
    for (Episode& episode : episodes)
      (episode.is_timed() ? by_family[family_of(episode)] : lone_).push_back(std::move(episode));
    for (auto& [family, run] : by_family) {
      const std::size_t in_family = run.size();
      for (Run& chain : split_at_gaps(std::move(run), longest_pause(family)))
        split_chain(std::move(chain), in_family);
    }
    merge_groups();
    std::erase_if(lone_, [&](const Episode& episode) { return join_a_group(episode); });
    pair_off();
    group_the_rest();
    return std::move(groups_);
  }

 private:
  void split_chain(Run chain, std::size_t in_family) {
    const std::size_t hosts = hosts_of(chain).size();
    if (spreads(family_of(chain.front())) &&
        (hosts >= kLeastHosts || (hosts == 2 && width_of(chain) <= 30min))) {
      const Kind kind = width_of(chain) <= 30s ? Kind::kStorm : Kind::kSlow;
      return groups_.push_back(make_group(kind, std::move(chain)));
    }
    std::vector<Run> clusters;
    for (Run& cluster : split_at_gaps(std::move(chain), 30s)) {
      while (auto spike = take_spike(cluster)) clusters.push_back(*std::move(spike));
      clusters.push_back(std::move(cluster));
    }
    // Wave after wave is one roll-out, not many storms.
    const bool in_waves =
        std::ranges::count_if(clusters, [&](const Run& run) { return is_storm(run, hosts); }) >= 4;
    Run rest;
    for (Run& cluster : clusters) {
      if (!in_waves && is_storm(cluster, hosts)) {
        groups_.push_back(make_group(Kind::kStorm, std::move(cluster)));
      } else {
        std::ranges::move(cluster, std::back_inserter(rest));
      }
    }
    std::ranges::stable_sort(rest, {}, &Episode::start);
    // In a steady stream of such faults, being near a storm means nothing.
    if (rest.size() * 2 <= hosts || width_of(rest) <= 15min)
      std::erase_if(rest, [&](const Episode& episode) { return join_as_straggler(episode); });

    for (Run& run : split_at_gaps(std::move(rest), in_waves ? 120min : 60min)) {
      if (hosts_of(run).size() >= kLeastHosts && (in_waves || is_concentrated(run, in_family, span_))) {
        groups_.push_back(make_group(Kind::kSlow, std::move(run)));
      } else {
        std::ranges::move(run, std::back_inserter(lone_));
      }
    }
  }

  // The storm's own fault a few minutes off, as a clock may be; or a host of the storm that fails again.
  bool join_as_straggler(const Episode& episode) {
    for (Group& group : groups_) {
      if (group.kind != Kind::kStorm || family_of(group.episodes.front()) != family_of(episode)) continue;
      const Duration slack = group.affected().contains(episode.host) ? 60min : 5min;
      if (episode.start() < *group.start - 5min || episode.start() > *group.end + slack) continue;
      const auto window = std::pair(group.start, group.end);
      group.add(episode);
      std::tie(group.start, group.end) = window;
      return true;
    }
    return false;
  }

  // Groups of different kinds of fault at one instant are one event, told in the words of several vendors.
  void merge_groups() {
    std::ranges::stable_sort(groups_, std::greater(),
                             [](const Group& group) { return group.affected().size(); });
    for (auto larger = groups_.begin(); larger != groups_.end(); ++larger) {
      for (auto smaller = larger + 1; smaller != groups_.end() && !larger->episodes.empty(); ++smaller) {
        if (smaller->episodes.empty() || !are_one(*larger, *smaller)) continue;
        if (smaller->kind == Kind::kSlow) larger->kind = Kind::kSlow;
        for (Episode& episode : std::exchange(smaller->episodes, {})) larger->add(std::move(episode));
      }
    }
    std::erase_if(groups_, [](const Group& group) { return group.episodes.empty(); });
  }

  static bool are_one(const Group& a, const Group& b) {
    const Group& earlier = *a.start <= *b.start ? a : b;
    const Group& later = *a.start <= *b.start ? b : a;
    const Duration apart = *later.start - *earlier.end;
    if (apart > 15min) return false;
    const Glyph& first = *earlier.lead().glyph;
    const Glyph& second = *later.lead().glyph;
    const bool related = are_related(first.category, second.category);
    if (a.kind == Kind::kStorm && b.kind == Kind::kStorm && apart <= (related ? 30s : 2s)) return true;
    // Lost cooling or power takes minutes to bring other hosts down, and a watchdog to notice a hang.
    const bool is_facility = first.category == Category::kCooling || first.category == Category::kPower;
    return related && second.role == Role::kSymptom && (is_facility || second.category == Category::kUnknown);
  }

  bool join_a_group(const Episode& episode) {
    const auto group =
        std::ranges::find_if(groups_, [&](const Group& g) { return episode.is_timed() && fits(episode, g); });
    if (group != groups_.end()) group->add(episode);
    return group != groups_.end();
  }

  bool fits(const Episode& episode, const Group& group) const {
    if (episode.end() < *group.start - 2min || episode.start() > *group.end + 15min) return false;
    const Category category = group.episodes.front().glyph->category;
    const bool related = are_related(episode.glyph->category, category);
    const bool is_member = group.affected().contains(episode.host);
    if (episode.start() > *group.end + 30s) return is_member && related;
    // Those of its own family were weighed already, and would draw a steady stream in after them.
    if (!is_member && family_of(episode) == family_of(group.episodes.front())) return false;
    if (episode.has(category) || (is_member && (related || group.kind == Kind::kStorm))) return true;
    const bool is_facility =
        episode.glyph->category == Category::kCooling || episode.glyph->category == Category::kPower;
    if (group.kind != Kind::kStorm)
      return related && episode.glyph->category == Category::kUnknown && episode.glyph->stops_host;
    if (episode.start() < *group.start - 30s) return false;
    if (is_facility || episode.glyph->category == Category::kUnknown) return related;
    // A host with no BMC log shows that it was in the storm by dying with it.
    const auto& presence = stories_[episode.host].presence;
    const auto goes_on = [&](const Story& story) {
      return story.presence && story.presence->last > *group.end + 1min;
    };
    return related && group.episodes.front().glyph->stops_host && presence &&
           presence->stop_between(*group.start, *group.end) && std::ranges::any_of(stories_, goes_on);
  }

  // Two hosts fail alike at one instant, though one also logged why and so leads with another kind of fault.
  void pair_off() {
    std::ranges::stable_sort(lone_, {}, &Episode::start);
    for (std::size_t i = 0; i + 1 < lone_.size(); ++i) {
      Episode& a = lone_[i];
      Episode& b = lone_[i + 1];
      if (a.events.empty() || a.host == b.host || !a.is_timed() || !b.is_timed() ||
          b.start() - a.start() > 10s)
        continue;
      if (family_of(a) == family_of(b) || !(a.has(b.glyph->category) || b.has(a.glyph->category))) continue;
      groups_.push_back(make_group(Kind::kStorm, {std::exchange(a, {}), std::exchange(b, {})}));
    }
    std::erase_if(lone_, [](const Episode& episode) { return episode.events.empty(); });
  }

  // One fault on many hosts is one incident if the logs cannot tell when, or if the hosts have a common
  // cause.
  void group_the_rest() {
    std::map<std::pair<std::string_view, bool>, Run> by_glyph;
    std::ranges::stable_sort(lone_, {}, &Episode::start);
    for (Episode& episode : lone_)
      by_glyph[{episode.glyph->name, episode.is_timed()}].push_back(std::move(episode));
    for (auto& [key, run] : by_glyph) {
      const auto hosts = hosts_of(run);
      const bool timed = key.second;
      const bool many = hosts.size() >= kLeastHosts;
      // Years of a BMC's history are no incident.
      if (many &&
          (!timed || (width_of(run) <= std::chrono::days(30) && shares_cause_(hosts, run.front().start())))) {
        groups_.push_back(make_group(timed ? Kind::kSlow : Kind::kUntimed, std::move(run)));
        continue;
      }
      std::map<std::pair<std::size_t, std::string>, Run> recurrences;
      for (Episode& episode : run)
        recurrences[{episode.host, episode.component}].push_back(std::move(episode));
      for (auto& [place, again] : recurrences) {
        groups_.push_back(make_group(Kind::kOneHost, std::move(again)));
        groups_.back().no_common_cause_with_others = many;
      }
    }
  }

  const std::vector<Story>& stories_;
  Duration span_;
  const SharesCause& shares_cause_;
  std::vector<Group> groups_;
  Run lone_;
};

}  // namespace

std::vector<Group> group_episodes(std::vector<Episode> episodes, const std::vector<Story>& stories,
                                  Duration span, const SharesCause& shares_cause) {
  return Grouper(stories, span, shares_cause).group(std::move(episodes));
}

}  // namespace backstay
