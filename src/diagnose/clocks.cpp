#include "diagnose/clocks.h"

#include <algorithm>
#include <map>
#include <set>

#include "diagnose/bmc_clock.h"
#include "diagnose/deaths.h"
#include "diagnose/measured.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;
using std::chrono::abs;
using QuarterHours = std::chrono::duration<std::int64_t, std::ratio<900>>;

bool is_local(const Source& source) {
  return source.channel == Channel::kSystem && source.has_dates() && source.clock != Clock::kExact;
}

bool is_exact(const Source& source) {
  return source.channel == Channel::kSystem && source.clock == Clock::kExact;
}

// Calls visit(ours, theirs) with the times of each line that both sources may hold.
template <typename Visit>
void for_each_shared_line(const Source& ours, const Source& theirs, Visit visit) {
  for (const Burst& a : ours.bursts) {
    for (const Burst& b : theirs.bursts) {
      if (a.glyph == b.glyph && a.component == b.component) visit(a.first, b.first);
    }
  }
  for (const Time a : ours.boots) {
    for (const Time b : theirs.boots) visit(a, b);
  }
}

// The zone of a host's local stamps, from lines that its zoned logs hold too.
std::optional<Duration> zone_from_own_logs(const Story& story) {
  std::map<Duration, int> votes;
  for (const Source& ours : story.sources) {
    for (const Source& theirs : story.sources) {
      if (!is_local(ours) || !is_exact(theirs)) continue;
      for_each_shared_line(ours, theirs, [&](Time a, Time b) {
        const Duration zone = std::chrono::round<QuarterHours>(b - a);
        if (abs(zone) <= 14h && abs(b - a - zone) < 5s) votes[zone] += zone == 0s ? 2 : 1;
      });
    }
  }
  if (votes.empty()) return std::nullopt;
  return std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
}

// A host that keeps another zone than its peers shows the fleet's fault whole hours away.
std::optional<Duration> zone_from_fleet(const Story& story, const FleetTime& fleet) {
  for (const Moment& moment : story.presence ? std::span(fleet.moments) : std::span<const Moment>()) {
    // If its log starts or ends when theirs do, its clock agrees, and an hourly job struck twice.
    const auto agrees = [](Time ours, std::optional<Time> theirs) {
      return theirs && abs(ours - *theirs) < 20min;
    };
    if (agrees(story.presence->first, moment.logs_start) || agrees(story.presence->last, moment.logs_end))
      continue;
    for (const Source& source : story.sources) {
      const Burst* fault = is_local(source) ? last_fault(source) : nullptr;
      if (fault == nullptr || !moment.glyphs.contains(fault->glyph)) continue;
      const Duration apart = moment.time - fault->first;
      if (abs(apart) < 15h && is_zone_or_year_apart(fault->first, moment.time))
        return std::chrono::round<QuarterHours>(apart);
    }
  }
  return std::nullopt;
}

// A line with both clocks, in another of the host's logs, ties a boot-relative log to the wall.
std::optional<Duration> boot_from_own_logs(const Source& ours, const Story& story) {
  for (const Source& theirs : story.sources) {
    if (theirs.channel != Channel::kSystem || !theirs.has_dates()) continue;
    for (const Burst& a : ours.bursts) {
      for (const Burst& b :
           a.glyph->severity > Severity::kInfo ? std::span(theirs.bursts) : std::span<const Burst>()) {
        const bool same_stamp = !b.uptime || abs(*b.uptime - a.first.time_since_epoch()) < 1s;
        const bool same_line =
            b.uptime || a.text.ends_with(std::string_view(b.text).substr(b.text.size() / 2));
        if (a.glyph == b.glyph && a.component == b.component && same_stamp && same_line)
          return theirs.start_of(b) - a.first;
      }
    }
  }
  // With no line in common, it is of the last boot, unless it ends in a crash: then it may be of any.
  const Burst* fault = last_fault(ours);
  const auto& boots = story.presence ? story.presence->boots : std::vector<Time>();
  const bool is_last = std::ranges::none_of(story.sources, [&](const Source& other) {
    return other.origin.path == ours.origin.path && other.clock == Clock::kUptime &&
           other.section > ours.section;
  });
  if (boots.empty() || !is_last || (boots.size() > 1 && fault != nullptr && fault->glyph->stops_host))
    return std::nullopt;
  return boots.back().time_since_epoch();
}

// With only the BMC to go by, the last fault of each log must be one event: the same fault, or one that the
// BMC's last boot puts at the time of its crash.
std::optional<Duration> boot_from_bmc(const Source& ours, const Story& story, const FleetTime& fleet) {
  const Burst* fault = last_fault(ours);
  for (const Source& bmc : story.sources) {
    const Burst* crash = bmc.channel == Channel::kBmc && bmc.shift ? last_fault(bmc) : nullptr;
    if (crash == nullptr) continue;
    const Duration shift = bmc.start_of(*crash) - (fault != nullptr ? fault->first : ours.last);
    const bool boot_agrees = shared_boots(bmc_boots(bmc), {Time(shift)}, *bmc.shift, fleet.boot_delay) > 0;
    if (fault != nullptr && is_same_fault(*fault, *crash)) return shift;
    if (marks_death(*crash->glyph) &&
        (boot_agrees || (fault != nullptr && bmc_boots(bmc).empty() &&
                         fault->glyph->severity == Severity::kFatal && ours.last - fault->last < 1min))) {
      return shift;
    }
  }
  return std::nullopt;
}

class Aligner {
 public:
  void move(const Story& story, Source& source, Alignment alignment) {
    source.shift = alignment.shift;
    // Placing a log that had no dates corrects nothing, but is still a step that the reader should know of.
    adjustments_.push_back({story.host, source.origin.name,
                            source.has_dates() ? std::optional(alignment.shift) : std::nullopt,
                            std::string(alignment.by)});
  }

  // A measurement wins over any guess.
  void move_measured_sources(Story& story, const MeasuredClocks& clocks) {
    for (Source& source : story.sources) {
      const auto shift = clocks.shift_of(source, story);
      if (!shift) continue;
      measured_.insert(&source);
      if (*shift != 0s && source.has_dates())
        move(story, source, {*shift, "the offset that collect measured"});
      source.shift = shift;
    }
  }

  bool is_measured(const Source& source) const { return measured_.contains(&source); }

  void move_local_sources(Story& story, std::optional<Duration> zone, std::string_view by) {
    if (!zone || *zone == 0s) return;
    for (Source& source : story.sources) {
      if (is_local(source) && !is_measured(source)) move(story, source, {*zone, by});
    }
    story.presence = presence_of(story);
  }

  void place_boot_relative(Story& story, Source& source, const FleetTime& fleet) {
    if (source.known_error) {
      source.shift = source.known_error;
    } else if (const auto boot = boot_from_own_logs(source, story)) {
      source.shift = boot;
    } else if (const auto shift = boot_from_bmc(source, story, fleet)) {
      move(story, source, {*shift, "the crash"});
    }
  }

  std::vector<ClockAdjustment> take() { return std::move(adjustments_); }

 private:
  std::vector<ClockAdjustment> adjustments_;
  std::set<const Source*> measured_;
};

}  // namespace

std::vector<ClockAdjustment> align_clocks(std::vector<Story>& stories) {
  Aligner aligner;
  std::vector<bool> zone_is_known;
  const MeasuredClocks measured(stories);
  for (Story& story : stories) {
    aligner.move_measured_sources(story, measured);
    story.presence = presence_of(story);
    const auto zone = zone_from_own_logs(story);
    zone_is_known.push_back(zone.has_value());
    aligner.move_local_sources(story, zone, "lines in its other logs");
  }
  const FleetTime fleet = read_fleet_time(stories);
  for (std::size_t i = 0; i < stories.size(); ++i) {
    Story& story = stories[i];
    if (!zone_is_known[i]) aligner.move_local_sources(story, zone_from_fleet(story, fleet), "the crash");
    for (Source& source : story.sources) {
      if (source.channel != Channel::kBmc || aligner.is_measured(source)) continue;
      if (const auto alignment = align_bmc(source, story, fleet)) aligner.move(story, source, *alignment);
    }
    for (Source& source : story.sources) {
      if (source.channel == Channel::kSystem && source.clock == Clock::kUptime &&
          !aligner.is_measured(source))
        aligner.place_boot_relative(story, source, fleet);
    }
  }
  return aligner.take();
}

}  // namespace backstay
