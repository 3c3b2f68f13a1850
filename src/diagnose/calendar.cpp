#include "diagnose/calendar.h"

#include "diagnose/timeline.h"
#include "logs/stamps.h"

namespace backstay {
namespace {

void change_times(Source& source, const std::function<Time(Time)>& change) {
  const auto apply = [&](Time& time) { time = change(time); };
  apply(source.first);
  apply(source.last);
  std::ranges::for_each(source.boots, apply);
  for (Fact& fact : source.facts) apply(fact.time);
  for (Burst& burst : source.bursts) {
    apply(burst.first);
    apply(burst.last);
    if (burst.quiet_since) apply(*burst.quiet_since);
  }
  for (UnknownLine& line : source.unknown) {
    for (Sighting& sighting : line.sightings) apply(sighting.time);
  }
}

// Where the logs that state their year end. Hosts know the date better than BMCs do.
std::optional<Time> dated_end(const std::vector<Story>& stories) {
  for (const Channel channel : {Channel::kSystem, Channel::kBmc}) {
    std::vector<Time> ends;
    for (const Story& story : stories) {
      for (const Source& source : story.sources) {
        if (source.channel == channel && source.clock > Clock::kNoYear) ends.push_back(source.last);
      }
    }
    if (!ends.empty()) return median(ends);
  }
  return std::nullopt;
}

// The year that puts `time` beside `anchor`, as a difference from its own; 0 if none does.
int years_towards(Time time, Time anchor) {
  const auto years = static_cast<int>(std::chrono::round<std::chrono::years>(anchor - time).count());
  const bool beside = std::chrono::abs(add_years(time, years) - anchor) < std::chrono::days(45);
  // A BMC that was reset to 2000 says nothing of the year.
  return beside && years > -15 ? years : 0;
}

void move_years(Source& source, int years) {
  if (years != 0) change_times(source, [&](Time time) { return add_years(time, years); });
}

}  // namespace

void complete_dates(std::vector<Story>& stories, const FromLocal& from_local) {
  std::vector<Source*> yearless;
  for (Story& story : stories) {
    for (Source& source : story.sources) {
      if (source.clock != Clock::kNoYear) continue;
      move_years(source, years_past_file(source.last, source.origin.modified));
      yearless.push_back(&source);
    }
  }
  if (const auto anchor = yearless.empty() ? std::nullopt : dated_end(stories)) {
    std::vector<Time> ends;
    ends.reserve(yearless.size());
    for (const Source* source : yearless) ends.push_back(source->last);
    const int usual = years_towards(quantile(ends, 0.9), *anchor);
    for (Source* source : yearless) {
      const bool near = std::chrono::abs(source->last - *anchor) < std::chrono::days(45);
      const int own = years_towards(source->last, *anchor);
      const int years = own != 0 || near ? own : usual;
      if (!is_after_file(add_years(source->last, years), source->origin.modified)) move_years(*source, years);
    }
  }
  for (Story& story : stories) {
    for (Source& source : story.sources) {
      if (!source.has_dates()) continue;
      if (from_local && source.clock != Clock::kExact) change_times(source, from_local);
      source.shift = Duration(0);
    }
  }
}

}  // namespace backstay
