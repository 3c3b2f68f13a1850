#include "diagnose/coincidences.h"

#include <map>

#include "diagnose/timeline.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kLeastHosts = 5;
constexpr Duration kWindow = 30s;

Episode episode_of(const Event& event, std::size_t host) {
  Episode episode{.host = host};
  episode.absorb({&event});
  return episode;
}

bool is_warning(const Event& event) {
  return event.is_timed() && event.glyph().severity == Severity::kWarning &&
         event.glyph().role != Role::kContext;
}

struct Warning {
  const Event* event = nullptr;
  std::size_t host = 0;

  Time time() const { return event->first; }
};

// `warnings` are in the order of time.
void join_facility_group(Group& group, const std::vector<Warning>& warnings) {
  const Category category = group.lead().glyph->category;
  if (!group.start || (category != Category::kPower && category != Category::kCooling)) return;
  if (group.kind == Group::Kind::kOneHost && group.end != group.start) return;
  const Time end = *group.end + (category == Category::kCooling ? 15min : 30s);
  std::set<std::size_t> hosts = group.affected();
  std::vector<Episode> found;
  for (auto warning = std::ranges::lower_bound(warnings, *group.start - 30s, {}, &Warning::time);
       warning != warnings.end() && warning->time() <= end; ++warning) {
    const Category theirs = warning->event->glyph().category;
    const bool same =
        theirs == category || (category == Category::kCooling && theirs == Category::kGpuThermal);
    if (same && hosts.insert(warning->host).second)
      found.push_back(episode_of(*warning->event, warning->host));
  }
  // One host's fault and one other host's warning are more likely chance.
  if (group.kind == Group::Kind::kOneHost && found.size() < 2) return;
  if (group.kind == Group::Kind::kOneHost) group.kind = Group::Kind::kSlow;
  for (Episode& episode : found) group.add(std::move(episode));
}

std::optional<Group> find_coincidence(std::string_view glyph, std::vector<Tick> ticks,
                                      const std::vector<Story>& stories, Duration span) {
  std::ranges::sort(ticks);
  const auto run = take_densest(ticks, kWindow);
  const double usual = static_cast<double>(ticks.size()) * kWindow / std::max<Duration>(span, 1h);
  const auto hosts = count_hosts(run);
  // What comes in one wave after another is a scheduled job's doing.
  const bool recurs = 2 * count_hosts(densest(ticks, kWindow)) >= hosts;
  if (hosts < kLeastHosts || static_cast<double>(hosts) < 4 + 10 * usual || recurs) return std::nullopt;
  Group group;
  group.kind = Group::Kind::kCoincidence;
  for (const Tick& tick : run) {
    const auto event = std::ranges::find_if(
        stories[tick.host].events, [&](const Event& e) { return e.first == tick.time && e.is(glyph); });
    group.add(episode_of(*event, tick.host));
  }
  return group;
}

}  // namespace

void add_shared_warnings(std::vector<Group>& groups, const std::vector<Story>& stories, Duration span) {
  std::vector<Warning> warnings;
  std::map<std::string_view, std::vector<Tick>> by_glyph;
  for (std::size_t host = 0; host < stories.size(); ++host) {
    for (const Event& event : stories[host].events) {
      if (!is_warning(event)) continue;
      warnings.push_back({&event, host});
      if (!is_booting(stories[host], event.first))
        by_glyph[event.glyph().name].push_back({event.first, host});
    }
  }
  std::ranges::stable_sort(warnings, {}, &Warning::time);
  for (Group& group : groups) join_facility_group(group, warnings);
  for (auto& [glyph, ticks] : by_glyph) {
    auto group = find_coincidence(glyph, std::move(ticks), stories, span);
    if (group && !is_during_incident(groups, *group->start)) groups.push_back(*std::move(group));
  }
}

bool is_booting(const Story& story, Time time) {
  return story.presence && std::ranges::any_of(story.presence->boots, [&](Time boot) {
           return time >= boot - 5min && time <= boot + 10min;
         });
}

bool is_during_incident(const std::vector<Group>& groups, Time time) {
  return std::ranges::any_of(groups, [&](const Group& group) {
    return group.affected().size() + group.silent.size() > 1 && group.start && time >= *group.start - 2min &&
           time <= *group.end + 15min;
  });
}

}  // namespace backstay
