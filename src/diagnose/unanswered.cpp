#include "diagnose/unanswered.h"

#include <algorithm>
#include <map>

#include "diagnose/boots.h"
#include "logs/collection_reader.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

bool is_unanswered(const Episode& episode) { return episode.lead->is(kHostUnreachable); }

bool stops_host(const Episode& episode) {
  return episode.glyph->category == Category::kPower ||
         std::ranges::any_of(episode.events, [](const Event* event) { return event->glyph().stops_host; });
}

bool lived_after(const Story& story, Time time) {
  if (story.presence && story.presence->last > time + 5min) return true;
  return std::ranges::any_of(story.sources, [&](const Source& source) {
    const auto boots =
        source.channel == Channel::kBmc && source.shift ? bmc_boots(source) : std::vector<Time>();
    // It may have hung in a boot that followed at once.
    return std::ranges::any_of(boots, [&](Time boot) { return source.aligned(boot) > time + 1h; });
  });
}

// Where each host went down for the last time, as far as its logs tell; null for one that fell silent.
std::map<std::size_t, Episode*> find_deaths(std::vector<Group>& groups, const std::vector<Story>& stories) {
  std::map<std::size_t, Episode*> deaths;
  for (Group& group : groups) {
    for (const auto host : group.silent) {
      if (!lived_after(stories[host], *group.end)) deaths.try_emplace(host, nullptr);
    }
    for (Episode& episode : group.episodes) {
      if (!episode.is_timed() || !stops_host(episode) || lived_after(stories[episode.host], episode.end()))
        continue;
      Episode*& last = deaths[episode.host];
      if (last == nullptr || last->end() < episode.end()) last = &episode;
    }
  }
  return deaths;
}

}  // namespace

bool did_not_answer(const Story& story) {
  return std::ranges::any_of(story.events, [](const Event& event) { return event.is(kHostUnreachable); });
}

std::vector<Group> take_unanswered(std::vector<Group>& groups) {
  const auto taken = std::ranges::stable_partition(groups, [](const Group& group) {
    return group.episodes.empty() || !std::ranges::all_of(group.episodes, is_unanswered);
  });
  std::vector<Group> unanswered(std::make_move_iterator(taken.begin()), std::make_move_iterator(taken.end()));
  groups.erase(taken.begin(), taken.end());
  return unanswered;
}

void put_back_unanswered(const std::vector<Group>& unanswered, std::vector<Group>& groups,
                         const std::vector<Story>& stories) {
  if (unanswered.empty()) return;
  const auto deaths = find_deaths(groups, stories);
  std::vector<Group> unexplained;
  for (const Group& group : unanswered) {
    Group rest;
    for (const Episode& episode : group.episodes) {
      const auto death = deaths.find(episode.host);
      // A BMC keeps years of crashes.
      if (death == deaths.end() ||
          (death->second != nullptr && episode.start() - death->second->end() > std::chrono::days(7))) {
        rest.add(episode);
      } else if (death->second != nullptr) {
        death->second->events.push_back(episode.lead);
      }
    }
    rest.kind = rest.affected().size() == 1 ? Group::Kind::kOneHost : group.kind;
    if (!rest.episodes.empty()) unexplained.push_back(std::move(rest));
  }
  std::ranges::move(unexplained, std::back_inserter(groups));
}

}  // namespace backstay
