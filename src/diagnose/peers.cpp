#include "diagnose/peers.h"

#include <cmath>

#include "diagnose/timeline.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

constexpr std::size_t kLeastHosts = 3;
constexpr Duration kJustBefore = 60s;
constexpr Duration kJustAfter = 30s;
constexpr Duration kAround = 15min;

// The chance that a live host is this quiet at a random time. It was so for a known share of its log, in its
// longest gap; the chance falls off from there, and faster for a log that is regular.
double chance_of_quiet(const Presence& presence, Duration quiet) {
  const double span = Seconds(presence.last - presence.first).count();
  const double longest = std::max(Seconds(presence.longest_gap).count(), 10.0);
  const auto gaps = static_cast<double>(presence.records);
  if (gaps < 10 || span < 3 * longest || quiet <= 0s) return 1;
  const double regularity =
      std::clamp(std::log(std::log(gaps)) / std::log(std::max(longest * gaps / span, 1.1)), 1.0, 3.0);
  return std::exp(-std::log(span / longest) * std::pow(Seconds(quiet).count() / longest, regularity));
}

// An upper bound on the chance of `count` or more, for a Poisson variable.
double poisson_tail(double count, double mean) {
  if (count < 2 * mean) return 1;
  return std::exp(count * std::log(mean) - mean - std::lgamma(count + 1)) / (1 - mean / (count + 1));
}

}  // namespace

Peers::Peers(const std::vector<Story>& stories, const std::vector<bool>& failed, Time start, Time end,
             double false_alarms)
    : start_(start), end_(end) {
  std::vector<const Presence*> peers;
  for (std::size_t host = 0; host < stories.size(); ++host) {
    const auto& presence = stories[host].presence;
    if (failed[host] || !presence || presence->first > start) continue;
    peers.push_back(&*presence);
    ends_.push_back(presence->last);
    if (presence->last > end + kJustAfter) going_on_.push_back(presence->last);
  }
  // A stray log or two that ends later, collected late or with a wrong date, is no measure for all the
  // others.
  if (going_on_.size() * 4 < ends_.size() &&
      (going_on_.size() < kLeastHosts || going_on_.size() * 10 < ends_.size()))
    going_on_.clear();
  if (going_on_.empty()) return;
  horizon_ = median(going_on_);
  // Just before logs are collected, they all end.
  const bool collected_later = horizon_ - end > 3min;
  together_ = collected_later && end_together();
  crowded_ = collected_later && find_crowding(false_alarms / 10);
  habit_limit_ = find_habit_limit(peers, false_alarms);
}

bool Peers::is_silent(const Presence& presence) const {
  const auto stop = presence.first > start_ ? std::nullopt : presence.stop_between(start_, end_);
  if (!stop) return false;
  // It came back by itself, but with no shutdown before and straight after the incident.
  if (stop->next_boot) return stop->last_word >= start_ - 5min || *stop->next_boot <= end_ + 20min;
  if (going_on_.empty()) return false;
  return together_ || (crowded_ && presence.last >= start_ - kJustBefore) ||
         chance_of_quiet(presence, horizon_ - presence.last) <= habit_limit_;
}

bool Peers::is_unheard(const Presence& presence) const {
  const auto stop = presence.first > start_ ? std::nullopt : presence.stop_between(start_, end_);
  return stop && !stop->next_boot;
}

bool Peers::many_go_on_for(Duration duration) const {
  return going_on_.size() >= kLeastHosts && going_on_.size() * 4 >= ends_.size() &&
         horizon_ - end_ >= duration;
}

// Most logs go on, and all of those end so close together that none would end as early as the incident.
bool Peers::end_together() const {
  if (going_on_.size() < kLeastHosts || 2 * going_on_.size() < ends_.size()) return false;
  // Were the ends exponentially spread, their first and last deciles would be 2.2 mean gaps apart, and one
  // fleet in a hundred would have an end more than log(100 n) mean gaps early.
  const Seconds mean_gap = (quantile(going_on_, 0.9) - quantile(going_on_, 0.1)) / 2.2;
  const double margin = 1 + 10.0 / static_cast<double>(going_on_.size());
  return horizon_ - end_ > mean_gap * margin * std::log(100.0 * static_cast<double>(ends_.size()));
}

bool Peers::find_crowding(double false_alarms) const {
  const auto count = [&](Time from, Time to) {
    return static_cast<double>(
        std::ranges::count_if(ends_, [&](Time time) { return time > from && time <= to; }));
  };
  const Time from = start_ - kJustBefore;
  const Time to = end_ + kJustAfter;
  const Duration after = std::clamp<Duration>((horizon_ - to) / 2, 10s, kAround);
  const double usual = std::max((count(from - kAround, from) + 0.5) * (to - from) / kAround,
                                count(to, to + after) * (to - from) / after);
  return count(from, to) > 4 * usual && poisson_tail(count(from, to), usual) < false_alarms;
}

// Benjamini and Hochberg's limit: of the hosts that are quieter than this, few are alive.
double Peers::find_habit_limit(const std::vector<const Presence*>& peers, double false_alarms) const {
  std::vector<double> chances;
  for (const Presence* presence : peers) {
    if (is_unheard(*presence)) chances.push_back(chance_of_quiet(*presence, horizon_ - presence->last));
  }
  std::ranges::sort(chances);
  for (std::size_t rank = chances.size(); rank > 0; --rank) {
    if (chances[rank - 1] <= false_alarms * static_cast<double>(rank) / static_cast<double>(peers.size()))
      return chances[rank - 1];
  }
  return -1;
}

}  // namespace backstay
