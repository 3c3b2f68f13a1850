#include "diagnose/moments.h"

#include "diagnose/timeline.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kLeastHosts = 3;
constexpr int kMaxTries = 8;
constexpr Duration kStopWindow = 90s;
constexpr Duration kSharp = 15s;

struct Fault {
  Time time;
  const Glyph* glyph = nullptr;
};

std::vector<Fault> last_faults(const Story& story) {
  std::vector<Fault> faults;
  for (const Source& source : story.sources) {
    const Burst* burst = last_fault(source);
    if (burst != nullptr && source.shift) faults.push_back({source.start_of(*burst), burst->glyph});
  }
  return faults;
}

bool bmc_saw_death(const Story& story) {
  return std::ranges::any_of(story.sources, [](const Source& source) {
    const Burst* burst = last_fault(source);
    return source.channel == Channel::kBmc && burst != nullptr && marks_death(*burst->glyph);
  });
}

class Finder {
 public:
  explicit Finder(const std::vector<Story>& stories) : stories_(stories) {
    for (std::size_t host = 0; host < stories.size(); ++host) {
      faults_.push_back(last_faults(stories[host]));
      if (!stories[host].presence) continue;
      for (const Stop& stop : stories[host].presence->stops) stops_.push_back({stop.last_word, host});
    }
    std::ranges::sort(stops_);
  }

  // Hosts whose BMCs logged a death, at whatever time, and whose own logs break off together.
  void add_shared_stops(std::vector<Moment>& moments) const {
    std::vector<Tick> ticks;
    std::ranges::copy_if(stops_, std::back_inserter(ticks),
                         [&](const Tick& t) { return bmc_saw_death(stories_[t.host]); });
    for (int attempt = 0; attempt < kMaxTries; ++attempt) {
      const auto run = take_densest(ticks, kStopWindow);
      if (count_hosts(run) < kLeastHosts) return;
      Moment moment{.time = quantile(times_of(run), 0.98), .hosts = run.size()};
      const auto agreeing = faults_near(run, moment);
      // Logs also end together when they are collected, and any old BMC has a crash on record.
      const bool confirmed = agreeing.size() * 4 >= run.size();
      if (!confirmed && (!stands_out(run) || (agreeing.empty() && died_together_later(run)))) continue;
      if (agreeing.size() >= kLeastHosts && quantile(agreeing, 0.75) - quantile(agreeing, 0.25) > kSharp)
        continue;
      if (!agreeing.empty()) moment.time = median(agreeing);
      moments.push_back(moment);
    }
  }

  // Faults that many clocks put at one instant, where the hosts' own logs do not say otherwise.
  void add_shared_faults(std::vector<Moment>& moments) const {
    std::vector<Tick> ticks;
    for (std::size_t host = 0; host < stories_.size(); ++host) {
      for (const Fault& fault : faults_[host]) {
        if (is_plausible(fault, stories_[host], moments)) ticks.push_back({fault.time, host});
      }
    }
    std::ranges::sort(ticks);
    for (int attempt = 0; attempt < kMaxTries; ++attempt) {
      const auto run = take_densest(ticks, kSharp);
      if (count_hosts(run) < kLeastHosts) return;
      Moment moment{.time = median(times_of(run)), .hosts = count_hosts(run)};
      faults_near(run, moment);
      // BMCs that share a wrong zone agree with each other. The larger group, found first, is taken to be
      // right.
      const auto same = [&](const Moment& other) {
        const auto apart = std::chrono::abs(other.time - moment.time);
        const bool shares_glyph =
            std::ranges::find_first_of(other.glyphs, moment.glyphs) != other.glyphs.end();
        return apart < 1min || (shares_glyph && is_zone_or_year_apart(other.time, moment.time));
      };
      if (std::ranges::none_of(moments, same)) moments.push_back(moment);
    }
  }

 private:
  // The times of these hosts' faults within a minute of the moment, whose glyphs it is given.
  std::vector<Time> faults_near(std::span<const Tick> run, Moment& moment) const {
    std::vector<Time> times;
    note_coverage(run, moment);
    for (const Tick& tick : run) {
      for (const Fault& fault : faults_[tick.host]) {
        if (std::chrono::abs(fault.time - moment.time) > 1min) continue;
        times.push_back(fault.time);
        moment.glyphs.insert(fault.glyph);
      }
    }
    return times;
  }

  void note_coverage(std::span<const Tick> run, Moment& moment) const {
    std::vector<Time> firsts;
    std::vector<Time> lasts;
    for (const Tick& tick : run) {
      if (!stories_[tick.host].presence) continue;
      firsts.push_back(stories_[tick.host].presence->first);
      lasts.push_back(stories_[tick.host].presence->last);
    }
    if (firsts.empty()) return;
    moment.logs_start = median(firsts);
    moment.logs_end = median(lasts);
  }

  // Most hosts that stop then are these, and some log goes on.
  bool stands_out(std::span<const Tick> run) const {
    const auto first = std::ranges::lower_bound(stops_, run.front().time, {}, &Tick::time);
    const auto last = std::ranges::upper_bound(stops_, run.back().time, {}, &Tick::time);
    return 2 * std::ssize(run) >= last - first && stops_.back().time > run.back().time + 5min;
  }

  // Logs can share a last line, from cron say, well before a crash on whose time most of their BMCs agree.
  bool died_together_later(std::span<const Tick> run) const {
    std::vector<Tick> deaths;
    for (const Tick& stop : run) {
      const Time latest = std::min(stop.time + stories_[stop.host].presence->reach(), stops_.back().time);
      for (const Fault& fault : faults_[stop.host]) {
        if (fault.time > stop.time && fault.time < latest) deaths.push_back({fault.time, stop.host});
      }
    }
    std::ranges::sort(deaths);
    return 2 * densest(deaths, kSharp).size() >= run.size();
  }

  static bool is_plausible(const Fault& fault, const Story& story, const std::vector<Moment>& moments) {
    if (!story.presence || !marks_death(*fault.glyph)) return true;
    const auto stop = story.presence->stop_between(fault.time, fault.time);
    const auto stops_there = [&](const Moment& moment) {
      return std::chrono::abs(stop->last_word - moment.time) < kStopWindow;
    };
    return stop && std::ranges::none_of(moments, stops_there);
  }

  const std::vector<Story>& stories_;
  std::vector<std::vector<Fault>> faults_;
  std::vector<Tick> stops_;
};

}  // namespace

std::vector<Moment> find_moments(const std::vector<Story>& stories) {
  const Finder finder(stories);
  std::vector<Moment> moments;
  finder.add_shared_stops(moments);
  finder.add_shared_faults(moments);
  std::ranges::stable_sort(moments, std::greater(), &Moment::hosts);
  return moments;
}

const Burst* last_fault(const Source& source) {
  const Burst* found = nullptr;
  for (auto burst = source.bursts.rbegin(); burst != source.bursts.rend(); ++burst) {
    if (!burst->is_fault()) continue;
    if (found != nullptr && std::chrono::abs(found->first - burst->last) > kSharp) break;
    if (found == nullptr || marks_death(*burst->glyph) || !marks_death(*found->glyph)) found = &*burst;
  }
  return found;
}

bool marks_death(const Glyph& glyph) { return glyph.stops_host && !glyph.name.starts_with("watchdog."); }

bool is_zone_or_year_apart(Time a, Time b) {
  const int years = static_cast<int>(std::chrono::round<std::chrono::years>(b - a).count());
  const auto is_zone = [](Duration apart) {
    using HalfHours = std::chrono::duration<std::int64_t, std::ratio<1800>>;
    return std::chrono::abs(apart) < 14h + 1min &&
           std::chrono::abs(apart - std::chrono::round<HalfHours>(apart)) <= kSharp;
  };
  return is_zone(b - add_years(a, years)) || is_zone(b - a - years * std::chrono::days(365));
}

}  // namespace backstay
