#include "diagnose/moments.h"

#include <cmath>
#include <map>
#include <tuple>

#include "diagnose/deaths.h"
#include "diagnose/timeline.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;
using std::chrono::abs;

constexpr std::size_t kLeastHosts = 3;
constexpr int kMaxTries = 8;
constexpr Duration kSharp = 15s;       // for faults
constexpr Duration kSharpStops = 45s;  // for last lines, which come a little before
constexpr Duration kBootSpread = 5min;

// A source's last fault.
struct Fault {
  Time time;
  const Glyph* glyph = nullptr;
  bool from_bmc = false;
  std::optional<Time> by_boots;  // when it was, if the BMC's clock is set by a boot
  bool boots_deny_it = false;    // as it is, that clock shares none
};

std::vector<Fault> last_faults(const Story& story, const BootDelay& delay) {
  std::vector<Fault> faults;
  for (const Source& source : story.sources) {
    const Burst* burst = last_fault(source);
    if (burst == nullptr || !source.shift) continue;
    Fault& fault =
        faults.emplace_back(Fault{source.start_of(*burst), burst->glyph, source.channel == Channel::kBmc});
    if (!fault.from_bmc || !story.presence) continue;
    const auto boots = bmc_boots(source);
    for (const Duration shift : shifts_by_boots(boots, story.presence->boots, delay)) {
      if (!fault.by_boots &&
          (!marks_death(*fault.glyph) || could_die_at(*story.presence, fault.time + shift + 1min)))
        fault.by_boots = fault.time + shift;
    }
    fault.boots_deny_it = fault.by_boots && shared_boots(boots, story.presence->boots, 0s, BootDelay()) == 0;
  }
  return faults;
}

Duration spread_of(const std::vector<Time>& times) { return quantile(times, 0.75) - quantile(times, 0.25); }

// Three kinds of evidence, from the most exact to the least. Each adds moments or confirms one that is there.
class Finder {
 public:
  Finder(const std::vector<Story>& stories, const BootDelay& delay) : stories_(stories) {
    for (std::size_t host = 0; host < stories.size(); ++host) {
      faults_.push_back(last_faults(stories[host], delay));
      if (!stories[host].presence) continue;
      for (const Stop& stop : stories[host].presence->stops) stops_.push_back({stop.last_word, host});
    }
    std::ranges::sort(stops_);
  }

  std::vector<Moment> find() {
    add_shared_stops();
    add_shared_faults();
    add_shared_boot_times();
    std::ranges::stable_sort(moments_, std::greater(), &Moment::hosts);
    return std::move(moments_);
  }

 private:
  // Hosts whose BMCs logged a death, at whatever time, and whose own logs break off together.
  void add_shared_stops() {
    const auto is_bmc_death = [](const Fault& fault) { return fault.from_bmc && marks_death(*fault.glyph); };
    std::vector<Tick> ticks;
    std::ranges::copy_if(stops_, std::back_inserter(ticks), [&](const Tick& tick) {
      return std::ranges::any_of(faults_[tick.host], is_bmc_death);
    });
    const std::vector<Tick> all = ticks;
    for (int attempt = 0; attempt < kMaxTries; ++attempt) {
      const auto run = take_densest(ticks, kSharpStops);
      if (count_hosts(run) < kLeastHosts) return;
      const Time time = run.back().time;

      const auto agreeing =
          fault_times(run, [&](const Fault& fault) { return abs(fault.time - time) <= kSharpStops; });
      // Logs also end together when they are collected, and any old BMC has a crash on record.
      const bool confirmed = agreeing.size() * 4 >= run.size();
      if (!is_the_rule(run, all) || (!confirmed && (!stands_out(run) || could_have_died_later(run))))
        continue;
      const bool exact = confirmed && agreeing.size() >= kLeastHosts && spread_of(agreeing) <= 5s;
      const Time last_word = std::prev(std::ranges::upper_bound(all, time + 90s, {}, &Tick::time))->time;
      add(exact ? median(agreeing) : run.size() < 8 ? last_word : time, run, 0s).logs_stop_sharply = true;
    }
  }

  // Faults that many clocks put at one instant, where the hosts' own logs do not say otherwise.
  void add_shared_faults() {
    auto ticks = ticks_of([&](const Fault& fault, const Story& story) {
      return is_plausible(fault, story) ? std::optional(fault.time) : std::nullopt;
    });
    const auto claimed = ticks_of([](const Fault& fault, const Story&) { return std::optional(fault.time); });
    for (int attempt = 0; attempt < kMaxTries; ++attempt) {
      const auto run = take_densest(ticks, kSharp);
      if (count_hosts(run) < kLeastHosts) return;
      const Time time = median(times_of(run));
      const auto claims =
          std::ranges::count_if(claimed, [&](const Tick& tick) { return abs(tick.time - time) <= 2min; });
      // BMCs that share a wrong zone agree with each other. The larger group, found first, is taken to be
      // right.
      const auto is_echo = [&](const Moment& other) {
        const auto shared = [&](const Fault& fault) { return other.glyphs.contains(fault.glyph); };
        return abs(other.time - time) > 1min && is_zone_or_year_apart(other.time, time) &&
               std::ranges::any_of(faults_[run.front().host], shared);
      };
      // Some of these clocks saw no boot to be judged by. Those that did speak for all.
      const auto is_denied = [&](const Fault& fault) {
        return fault.boots_deny_it && abs(fault.time - time) <= kSharp;
      };
      const auto is_borne_out = [&](const Fault& fault) {
        return !fault.from_bmc || (fault.by_boots && !fault.boots_deny_it);
      };
      if (fault_times(claimed, is_denied).size() > fault_times(run, is_borne_out).size()) continue;
      if (2 * std::ssize(run) >= claims && std::ranges::none_of(moments_, is_echo)) add(time, run, 1min);
    }
  }

  // Faults that fall together once each BMC's clock is set by a boot, though not as they were logged.
  void add_shared_boot_times() {
    auto ticks = ticks_of([](const Fault& fault, const Story&) { return fault.by_boots; });
    for (int attempt = 0; attempt < kMaxTries; ++attempt) {
      const auto run = take_densest(ticks, kBootSpread);
      if (count_hosts(run) < kLeastHosts) return;
      const Time rough = median(times_of(run));
      const auto logged = fault_times(run, [](const Fault& fault) { return fault.by_boots.has_value(); });
      const bool scattered = spread_of(logged) > 3 * spread_of(times_of(run)) + 1min;

      const auto wrong = fault_times(run, [](const Fault& fault) { return fault.boots_deny_it; });
      const bool wrong_alike =
          wrong.size() >= 2 && 4 * wrong.size() >= run.size() && spread_of(wrong) <= kSharp;
      if (!scattered && !wrong_alike) continue;
      Moment& moment = add(sharpened(rough, median(wrong_alike ? wrong : logged), run), run, kBootSpread);
      moment.boots_agree_better = true;
      if (wrong_alike) moment.logged_as = median(wrong);
    }
  }

  // A boot is good to minutes. A whole zone is exact, and no host died before its last line.
  Time sharpened(Time rough, Time logged, std::span<const Tick> run) const {
    const Time by_zone = logged + nearest_half_hours(rough - logged);
    Time time = abs(by_zone - rough) < 150s && by_zone != logged ? by_zone : rough;
    std::optional<Time> last_word;
    for (const Tick& tick : run) {
      if (const auto stop = stories_[tick.host].presence->stop_between(time, time + 1min))
        last_word = std::max(last_word, std::optional(stop->last_word));
    }
    return last_word && *last_word > time - (time == by_zone ? 0s : 1min) ? *last_word : time;
  }

  // Returns the moment that is already within `tolerance`, or else a new one.
  Moment& add(Time time, std::span<const Tick> run, Duration tolerance) {
    auto moment = std::ranges::find_if(
        moments_, [&](const Moment& other) { return abs(other.time - time) <= tolerance; });
    if (moment == moments_.end()) moment = moments_.insert(moment, {.time = time});
    moment->hosts = std::max(moment->hosts, count_hosts(run));
    std::vector<Time> firsts;
    std::vector<Time> lasts;
    std::map<const Glyph*, std::size_t> logged_by;
    for (const Tick& tick : run) {
      for (const Fault& fault : faults_[tick.host]) {
        if (abs(fault.time - time) <= 1min || ++logged_by[fault.glyph] >= kLeastHosts)
          moment->glyphs.insert(fault.glyph);
      }
      if (!stories_[tick.host].presence) continue;
      firsts.push_back(stories_[tick.host].presence->first);
      lasts.push_back(stories_[tick.host].presence->last);
    }
    if (!firsts.empty())
      std::tie(moment->logs_start, moment->logs_end) = std::pair(median(firsts), median(lasts));
    return *moment;
  }

  template <typename TimeOf>
  std::vector<Tick> ticks_of(TimeOf time_of) const {
    std::vector<Tick> ticks;
    for (std::size_t host = 0; host < stories_.size(); ++host) {
      for (const Fault& fault : faults_[host]) {
        if (const auto time = time_of(fault, stories_[host])) ticks.push_back({*time, host});
      }
    }
    std::ranges::sort(ticks);
    return ticks;
  }

  template <typename Predicate>
  std::vector<Time> fault_times(std::span<const Tick> run, Predicate wanted) const {
    std::vector<Time> times;
    for (const Tick& tick : run) {
      for (const Fault& fault : faults_[tick.host]) {
        if (wanted(fault)) times.push_back(fault.time);
      }
    }
    return times;
  }

  // Among hosts that die one after another, or whose logs are sparse, a few always stop close together.
  bool is_the_rule(std::span<const Tick> run, std::span<const Tick> all) const {
    const Time time = run.back().time;
    const auto could_be_in_it = [&](const Tick& tick) {
      const Duration before =
          run.size() >= 8 ? 15min : std::max<Duration>(stories_[tick.host].presence->reach(), 15min);
      return tick.time > time - before && tick.time < time + 15min;
    };
    return 2 * std::ssize(run) > std::ranges::count_if(all, could_be_in_it);
  }

  // Most hosts that stop then are these, and some log goes on.
  bool stands_out(std::span<const Tick> run) const {
    const auto first = std::ranges::lower_bound(stops_, run.front().time, {}, &Tick::time);
    const auto last = std::ranges::upper_bound(stops_, run.back().time, {}, &Tick::time);
    return 2 * std::ssize(run) >= last - first && stops_.back().time > run.back().time + 1min;
  }

  // Where the BMCs agree on a later time, the logs may have ended together by chance, or with a scheduled
  // job.
  bool could_have_died_later(std::span<const Tick> run) const {
    std::vector<Tick> deaths;
    double log_chance = 0;
    for (const Tick& stop : run) {
      const Presence& presence = *stories_[stop.host].presence;
      const auto is_possible = [&](const Fault& fault) {
        return !fault.boots_deny_it && could_die_at(presence, fault.time);
      };
      const auto fault = std::ranges::find_if(faults_[stop.host], is_possible);
      if (fault == faults_[stop.host].end()) continue;
      deaths.push_back({fault->time, stop.host});
      // That a host's last line falls in this window, and none follows until its BMC's time.
      const std::chrono::duration<double> gap = (presence.last - presence.first + 1s) / presence.records;
      log_chance += std::log(std::min(kSharpStops / gap, 1.0)) - (fault->time - run.back().time) / gap;
    }
    std::ranges::sort(deaths);
    const bool same_second = spread_of(times_of(run)) <= 2s;
    return 2 * densest(deaths, kSharp).size() >= run.size() && (same_second || log_chance > std::log(1e-5));
  }

  bool is_plausible(const Fault& fault, const Story& story) const {
    if (!fault.from_bmc || !story.presence) return true;
    if (fault.boots_deny_it) return false;
    const auto died_at_another = [&](const Moment& moment) {
      return abs(moment.time - fault.time) > 1min && stops_just_before(*story.presence, moment.time);
    };
    return !marks_death(*fault.glyph) ||
           (could_die_at(*story.presence, fault.time) && std::ranges::none_of(moments_, died_at_another));
  }

  const std::vector<Story>& stories_;
  std::vector<std::vector<Fault>> faults_;
  std::vector<Tick> stops_;
  std::vector<Moment> moments_;
};

}  // namespace

std::vector<Moment> find_moments(const std::vector<Story>& stories, const BootDelay& delay) {
  return Finder(stories, delay).find();
}

}  // namespace backstay
