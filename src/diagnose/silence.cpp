#include "diagnose/silence.h"

#include "diagnose/coincidences.h"
#include "diagnose/measured.h"
#include "diagnose/peers.h"
#include "diagnose/timeline.h"
#include "diagnose/unanswered.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kLeastHosts = 3;

// The chance of a false alarm at a known incident, and at any of the many times where none is known.
constexpr double kAtAnIncident = 0.05;
constexpr double kAnywhere = 0.0001;

// Where collect asked the host, its answer settles what the end of its log means.
bool fell_silent(const Story& story, const Peers& peers, Time start, Time end) {
  if (was_up_through(story, start)) return false;
  return peers.is_silent(*story.presence) ||
         (did_not_answer(story) && story.presence->stop_between(start, end));
}

std::vector<std::size_t> silent_hosts(const Peers& peers, const std::vector<Story>& stories,
                                      const std::vector<bool>& failed, Time start, Time end) {
  std::vector<std::size_t> silent;
  for (std::size_t host = 0; host < stories.size(); ++host) {
    const Story& story = stories[host];
    if (!failed[host] && !story.host.empty() && story.presence && fell_silent(story, peers, start, end))
      silent.push_back(host);
  }
  return silent;
}

// Only a fault that brings hosts down can have brought down others unheard.
bool can_silence(const Group& group, const std::vector<Story>& stories) {
  return std::ranges::any_of(group.episodes, [&](const Episode& episode) {
    if (episode.glyph->category == Category::kPower || episode.glyph->category == Category::kCooling)
      return true;
    if (std::ranges::any_of(episode.events, [](const Event* event) { return event->glyph().stops_host; }))
      return true;
    const auto& presence = stories[episode.host].presence;
    const auto stop = presence ? presence->stop_between(episode.start(), episode.end()) : std::nullopt;
    return group.kind == Group::Kind::kStorm ||
           (stop && (group.kind != Group::Kind::kOneHost || stop->last_word >= episode.start()));
  });
}

// Hosts of the group, and those that logged a fault of their own as their last word.
std::vector<bool> failed_hosts(const std::vector<Group>& groups, const std::vector<Story>& stories,
                               const Group* own) {
  std::vector<bool> failed(stories.size());
  for (const Group& group : groups) {
    for (const auto host : group.silent) failed[host] = true;
    for (const Episode& episode : group.episodes) {
      const auto& presence = stories[episode.host].presence;
      if (&group == own ||
          (presence && episode.is_timed() && presence->stop_between(episode.start(), episode.end())))
        failed[episode.host] = true;
    }
  }
  return failed;
}

void add_to_group(Group& group, const std::vector<Group>& groups, const std::vector<Story>& stories) {
  const bool alone = group.kind == Group::Kind::kOneHost;
  const Time start = alone ? *group.end : *group.start;
  const auto failed = failed_hosts(groups, stories, &group);
  const Peers peers(stories, failed, start, *group.end, alone ? kAtAnIncident / 10 : kAtAnIncident);
  auto silent = silent_hosts(peers, stories, failed, start, *group.end);
  if (alone) {
    std::erase_if(silent, [&](auto host) {
      return stories[host].presence->stop_between(start, start)->last_word < start - 5min;
    });
    if (silent.size() < 2) return;
    group.kind = Group::Kind::kStorm;
  }
  // Over hours, hosts also stop for reasons of their own.
  std::erase_if(silent, [&](auto host) {
    return group.kind == Group::Kind::kSlow &&
           std::ranges::none_of(group.episodes, [&](const Episode& episode) {
             const auto stop = stories[host].presence->stop_between(episode.start(), episode.start() + 5min);
             return stop && (*group.end - start < 1h || stop->last_word > episode.start() - 5min);
           });
  });
  group.silent = std::move(silent);
  for (std::size_t host = 0; host < stories.size(); ++host) {
    const auto& presence = stories[host].presence;
    if (failed[host] || !presence || !peers.is_unheard(*presence)) continue;
    group.unheard +=
        was_up_through(stories[host], start) || fell_silent(stories[host], peers, start, *group.end) ? 0 : 1;
  }
}

std::optional<Group> find_mass_silence(const std::vector<Group>& groups, const std::vector<Story>& stories) {
  const auto failed = failed_hosts(groups, stories, nullptr);
  std::vector<Tick> stops;
  for (std::size_t host = 0; host < stories.size(); ++host) {
    const auto& presence = stories[host].presence;
    // A log that holds only a boot ends with it, on every host that booted then.
    if (failed[host] || !presence || presence->last - presence->first < 30min) continue;
    for (const Stop& stop : presence->stops) stops.push_back({stop.last_word, host});
  }
  std::ranges::sort(stops);
  for (int attempt = 0; attempt < 4; ++attempt) {
    const auto run = take_densest(stops, 90s);
    if (run.size() < kLeastHosts) break;
    const Time time = quantile(times_of(run), 0.9);
    const Peers strict(stories, failed, time, time, kAnywhere);
    const auto is_silent = [&](const Tick& tick) { return strict.is_silent(*stories[tick.host].presence); };
    const auto came_back = [&](const Tick& tick) { return !strict.is_unheard(*stories[tick.host].presence); };
    const auto enough = [&](const auto& test) {
      return std::ranges::count_if(run, test) >= static_cast<std::ptrdiff_t>(kLeastHosts);
    };
    if (!strict.many_go_on_for(10min) || is_during_incident(groups, time) || !enough(is_silent) ||
        !(strict.is_crowded() || enough(came_back)))
      continue;
    const Peers peers(stories, failed, time, time, kAtAnIncident);
    Group group;
    group.kind = Group::Kind::kSilence;
    group.start = group.end = time;
    group.silent = silent_hosts(peers, stories, failed, time, time);
    if (group.silent.size() >= kLeastHosts) return group;
  }
  return std::nullopt;
}

}  // namespace

void add_silent_hosts(std::vector<Group>& groups, const std::vector<Story>& stories) {
  const auto unanswered = take_unanswered(groups);
  std::ranges::stable_sort(groups, std::greater(),
                           [](const Group& group) { return group.affected().size(); });
  std::size_t searched = 0;
  for (Group& group : groups) {
    if (group.start && can_silence(group, stories) && ++searched <= kMaxGroupsSearched)
      add_to_group(group, groups, stories);
  }
  if (auto group = find_mass_silence(groups, stories)) groups.push_back(*std::move(group));
  put_back_unanswered(unanswered, groups, stories);
}

}  // namespace backstay
