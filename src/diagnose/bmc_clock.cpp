#include "diagnose/bmc_clock.h"

#include "diagnose/timeline.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;
using std::chrono::abs;

// A clock that is off by less is left alone.
constexpr Duration kInStep = 30s;
// Firmware can take this much longer on one boot than on another.
constexpr Duration kLongestBoot = 10min;

// The true time of something that the BMC logged at `logged`. Between `earliest` and `latest` it would fit
// too.
struct Anchor {
  Time logged;
  Time time;
  Time earliest;
  Time latest;
  bool can_move_clock = true;  // otherwise it only confirms
};

// Clocks are wrong by minutes, zones or years. An entry that seems days or months early is more likely just
// old.
bool looks_old(const Source& bmc, Time logged, Time time) {
  return bmc.has_dates() && time - logged > 26h && time - logged < std::chrono::days(330);
}

void add_shared_faults(const Source& bmc, const Story& story, std::vector<Anchor>& anchors) {
  for (const Source& source : story.sources) {
    if (source.channel != Channel::kSystem || !source.shift) continue;
    for (const Burst& theirs : source.bursts) {
      for (const Burst& ours : theirs.is_fault() ? std::span(bmc.bursts) : std::span<const Burst>()) {
        if (!ours.is_fault() || !is_same_fault(ours, theirs)) continue;
        const Time time = source.start_of(theirs);
        // An old fault of the same kind is common, so only the newest may move the clock.
        const bool newest = ours.last >= last_fault(bmc)->first && theirs.last >= last_fault(source)->first;
        anchors.push_back({ours.first, time, time - kInStep, source.aligned(theirs.last) + kInStep,
                           newest && !looks_old(bmc, ours.first, time)});
      }
    }
  }
}

// Whether a BMC's last fault is its host's part in a moment of the fleet.
bool belongs_to(const Moment& moment, const Source& bmc, const Burst& fault, const Story& story,
                const FleetTime& fleet) {
  const bool same_glyph = moment.glyphs.contains(fault.glyph);
  const bool is_death = marks_death(*fault.glyph);
  if (!same_glyph && !moment.glyphs.empty() && looks_old(bmc, fault.first, moment.time)) return false;
  const auto stop = story.presence ? story.presence->stop_between(moment.time, moment.time) : std::nullopt;
  const bool stopped_early = stop && stop->last_word < fleet.horizon.value() - 5min;
  if ((stop && is_death) || (stopped_early && same_glyph)) return true;
  const bool outlived_it = story.presence && is_death;
  return same_glyph && !outlived_it && (!bmc.has_dates() || is_zone_or_year_apart(fault.first, moment.time));
}

void add_crash(const Source& bmc, const Story& story, const FleetTime& fleet, std::vector<Anchor>& anchors) {
  const Burst* fault = last_fault(bmc);
  if (fault == nullptr) return;
  const auto stops = story.presence ? std::span(story.presence->stops) : std::span<const Stop>();
  const auto moment = std::ranges::find_if(
      fleet.moments, [&](const Moment& m) { return belongs_to(m, bmc, *fault, story, fleet); });
  if (moment != fleet.moments.end())
    anchors.push_back({fault->first, moment->time, moment->time - kInStep, moment->time + kInStep});
  // A death logged as the host's own log stops is no reason to move a clock. With a moment to go by, it must
  // be close.
  for (const Stop& stop : marks_death(*fault->glyph) ? stops : std::span<const Stop>()) {
    const Time latest = moment != fleet.moments.end()
                            ? stop.last_word + kInStep
                            : stop.next_boot.value_or(stop.last_word + story.presence->reach());
    anchors.push_back({fault->first, stop.last_word, stop.last_word - kInStep, latest, false});
  }
}

class Judge {
 public:
  Judge(const Source& bmc, const Story& story, const FleetTime& fleet)
      : fleet_(fleet), bmc_boots_(bmc_boots(bmc)) {
    if (story.presence) host_boots_ = story.presence->boots;
    add_shared_faults(bmc, story, anchors_);
    add_crash(bmc, story, fleet, anchors_);
  }

  // Each shared event suggests a shift. Those from a crash are exact and come first; then the newest boots.
  std::vector<Alignment> suggestions() const {
    std::vector<Alignment> all;
    for (const Anchor& anchor : anchors_) {
      if (anchor.can_move_clock) all.push_back({anchor.time - anchor.logged, "the crash"});
    }
    constexpr std::size_t kNewest = 4;
    for (std::size_t i = 1; i <= std::min(kNewest, host_boots_.size()); ++i) {
      for (std::size_t j = 1; j <= std::min(kNewest, bmc_boots_.size()); ++j) {
        all.push_back(
            {host_boots_[host_boots_.size() - i] - fleet_.boot_delay - bmc_boots_[bmc_boots_.size() - j],
             "a boot"});
      }
    }
    return all;
  }

  // The number of shared events that a shift makes agree.
  int agreements(Duration shift, Duration boot_tolerance) const {
    const auto boots = std::ranges::count_if(host_boots_, [&](Time host) {
      return std::ranges::any_of(bmc_boots_, [&](Time bmc) {
        return abs(host - fleet_.boot_delay - bmc - shift) <= boot_tolerance;
      });
    });
    const bool crash = std::ranges::any_of(anchors_, [&](const Anchor& anchor) {
      return anchor.logged + shift >= anchor.earliest && anchor.logged + shift <= anchor.latest;
    });
    return static_cast<int>(boots) + (crash ? 1 : 0);
  }

 private:
  const FleetTime& fleet_;
  std::vector<Time> bmc_boots_;
  std::vector<Time> host_boots_;
  std::vector<Anchor> anchors_;
};

std::vector<Duration> boot_delays(const std::vector<Story>& stories) {
  std::vector<Duration> delays;
  for (const Story& story : stories) {
    for (const Source& source : story.sources) {
      if (source.channel != Channel::kBmc || !story.presence) continue;
      for (const Time bmc : bmc_boots(source)) {
        const auto host = std::ranges::lower_bound(story.presence->boots, bmc - kInStep);
        if (host != story.presence->boots.end() && *host - bmc < kLongestBoot) delays.push_back(*host - bmc);
      }
    }
  }
  return delays;
}

}  // namespace

FleetTime read_fleet_time(const std::vector<Story>& stories) {
  FleetTime fleet{.moments = find_moments(stories)};
  std::vector<Time> ends;
  for (const Story& story : stories) {
    if (story.presence) ends.push_back(story.presence->last);
  }
  if (!ends.empty()) fleet.horizon = ends.size() < 50 ? std::ranges::max(ends) : quantile(ends, 0.98);
  if (const auto delays = boot_delays(stories); delays.size() >= 5) {
    fleet.boot_delay = median(delays);
    const Duration spread = quantile(delays, 0.75) - quantile(delays, 0.25);
    fleet.boot_tolerance = std::clamp<Duration>(3 * spread, 3min, kLongestBoot);
  }
  return fleet;
}

std::optional<Alignment> align_bmc(const Source& bmc, const Story& story, const FleetTime& fleet) {
  if (bmc.known_error) {
    return abs(*bmc.known_error) > kInStep ? std::optional(Alignment{*bmc.known_error, "the driver's stamps"})
                                           : std::nullopt;
  }
  // A guess is worth making only for a log that has something to say.
  const auto is_routine = [](const Burst& burst) { return burst.glyph->severity == Severity::kInfo; };
  if (bmc.clock == Clock::kNone || std::ranges::all_of(bmc.bursts, is_routine)) return std::nullopt;
  const Judge judge(bmc, story, fleet);
  std::optional<Alignment> best;
  // The clock as it stands wins a tie.
  int most = judge.agreements(Duration(0), fleet.boot_tolerance);
  for (const Alignment& suggestion : judge.suggestions()) {
    const bool by_boot = suggestion.by == "a boot";
    // One boot matches any other. Such a match is refused if it puts entries after the logs were collected.
    const Duration slack = by_boot ? Duration(1h) : Duration(std::chrono::days(2));
    if (fleet.horizon && bmc.last + suggestion.shift > *fleet.horizon + slack) continue;
    const int agreements = judge.agreements(suggestion.shift, by_boot ? fleet.boot_tolerance : kLongestBoot);
    if (agreements <= most || abs(suggestion.shift) <= (by_boot ? fleet.boot_tolerance : kInStep)) continue;
    best = suggestion;
    most = agreements;
  }
  return best;
}

std::vector<Time> bmc_boots(const Source& bmc) {
  std::vector<Time> boots;
  for (const Burst& burst : bmc.bursts) {
    const auto& name = burst.glyph->name;
    if (name != "host.power_on" && name != "host.reset" && name != "host.boot") continue;
    if (boots.empty() || abs(burst.first - boots.back()) > 2min) boots.push_back(burst.first);
  }
  return boots;
}

bool is_same_fault(const Burst& a, const Burst& b) {
  const auto x = parse_pci_address(a.component);
  const auto y = parse_pci_address(b.component);
  if (x && y) return same_device(*x, *y);
  return a.glyph == b.glyph || (marks_death(*a.glyph) && marks_death(*b.glyph));
}

}  // namespace backstay
