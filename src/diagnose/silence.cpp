#include "diagnose/silence.h"

#include <cmath>

#include "diagnose/coincidences.h"
#include "diagnose/timeline.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kLeastHosts = 3;

// Judges whether a log that ends at an incident would have gone on had its host lived. Logs also end because
// their host had nothing to say, so this takes one of three kinds of proof.
class Peers {
 public:
  Peers(const std::vector<Story>& stories, const std::vector<bool>& failed, Time start, Time end)
      : start_(start), end_(end + 30s) {
    for (std::size_t host = 0; host < stories.size(); ++host) {
      const auto& presence = stories[host].presence;
      if (failed[host] || !presence || presence->first > start) continue;
      ends_.push_back(presence->last);
      if (presence->last > end_) going_on_.push_back(presence->last);
    }
    // A stray log or two that ends later, collected late or with a wrong date, is no measure for all the
    // others.
    if (going_on_.size() * 4 < ends_.size() &&
        (going_on_.size() < kLeastHosts || going_on_.size() * 10 < ends_.size()))
      going_on_.clear();
    if (going_on_.empty()) return;
    horizon_ = median(going_on_);
    scatter_ = horizon_ - quantile(going_on_, 0.1);
    window_ = std::clamp<Duration>((horizon_ - end_) / 2, 10s, 5min);
    crowded_ = is_crowded();
  }

  std::size_t going_on() const { return going_on_.size(); }
  std::size_t all() const { return ends_.size(); }
  Time horizon() const { return horizon_; }

  bool is_silent(const Presence& presence) const {
    const auto stop = presence.first > start_ ? std::nullopt : presence.stop_between(start_, end_ - 30s);
    if (!stop) return false;
    // It came back by itself, but with no shutdown before and straight after the incident.
    if (stop->next_boot) return stop->last_word >= start_ - 5min || *stop->next_boot <= end_ + 20min;
    if (going_on_.empty()) return false;
    return breaks_own_habit(presence) || peers_end_together() ||
           (crowded_ && presence.last >= start_ - std::max<Duration>(window_, 1min));
  }

  // The host was never silent for nearly so long before.
  bool breaks_own_habit(const Presence& presence) const {
    return !going_on_.empty() && presence.records >= 20 &&
           horizon_ - presence.last > std::max<Duration>(2 * presence.longest_gap, 5min);
  }

 private:
  // The logs that go on all end at about one time, and none of this many would end as early as the incident.
  bool peers_end_together() const {
    // Were the ends exponentially spread, the median and the first decile would be 1.6 mean gaps apart, and
    // one fleet in twenty would have an end more than log(20 n) mean gaps early.
    const double tails = std::log(20.0 * static_cast<double>(ends_.size())) / 1.6;
    return going_on_.size() >= kLeastHosts &&
           horizon_ - end_ > std::max(scatter_ * tails, 1.0 * Duration(1min));
  }

  // Many more logs end with the incident than just before or just after it.
  bool is_crowded() const {
    const auto count = [&](Time from, Time to) {
      return static_cast<double>(
          std::ranges::count_if(ends_, [&](Time time) { return time > from && time <= to; }));
    };
    const Time from = start_ - std::max<Duration>(window_, 1min);
    const double usual =
        std::max(count(from - window_, from), count(end_, end_ + window_)) * (end_ - from) / window_;
    const bool most_go_on = static_cast<double>(going_on_.size()) >= 4 * count(Time::min(), from);
    // Where many logs end early anyway, a handful more is no sign.
    return count(from, end_) > 4 * usual + (most_go_on ? 0 : 4);
  }

  Time start_;
  Time end_;
  std::vector<Time> ends_;
  std::vector<Time> going_on_;
  Time horizon_;
  Duration scatter_{};
  Duration window_{};
  bool crowded_ = false;
};

std::vector<std::size_t> silent_hosts(const Peers& peers, const std::vector<Story>& stories,
                                      const std::vector<bool>& failed) {
  std::vector<std::size_t> silent;
  for (std::size_t host = 0; host < stories.size(); ++host) {
    const Story& story = stories[host];
    if (!failed[host] && !story.host.empty() && story.presence && peers.is_silent(*story.presence))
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
    return group.kind != Group::Kind::kOneHost &&
           (group.kind == Group::Kind::kStorm ||
            (presence && presence->stop_between(episode.start(), episode.end())));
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
  auto silent = silent_hosts(Peers(stories, failed, start, *group.end), stories, failed);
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
    const Peers peers(stories, failed, time, time);
    if (peers.going_on() < kLeastHosts || peers.going_on() * 4 < peers.all() ||
        peers.horizon() - time < 10min || is_during_incident(groups, time))
      continue;
    const auto sure = std::ranges::count_if(run, [&](const Tick& tick) {
      const Presence& presence = *stories[tick.host].presence;
      return peers.is_silent(presence) &&
             (4 * (peers.going_on() + run.size()) >= 3 * peers.all() || peers.breaks_own_habit(presence));
    });
    if (sure < static_cast<std::ptrdiff_t>(kLeastHosts)) continue;
    Group group;
    group.kind = Group::Kind::kSilence;
    group.start = group.end = time;
    group.silent = silent_hosts(peers, stories, failed);
    return group;
  }
  return std::nullopt;
}

}  // namespace

void add_silent_hosts(std::vector<Group>& groups, const std::vector<Story>& stories) {
  std::ranges::stable_sort(groups, std::greater(),
                           [](const Group& group) { return group.affected().size(); });
  std::size_t searched = 0;
  for (Group& group : groups) {
    if (group.start && can_silence(group, stories) && ++searched <= kMaxGroupsSearched)
      add_to_group(group, groups, stories);
  }
  if (auto group = find_mass_silence(groups, stories)) groups.push_back(*std::move(group));
}

}  // namespace backstay
