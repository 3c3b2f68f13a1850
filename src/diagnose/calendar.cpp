#include "diagnose/calendar.h"

#include <map>
#include <set>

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
  for (Remark& remark : source.remarks) {
    apply(remark.first);
    apply(remark.last);
  }
  for (UnknownLine& line : source.unknown) {
    for (Sighting& sighting : line.sightings) apply(sighting.time);
  }
}

Time day_of(Time time) { return std::chrono::floor<std::chrono::days>(time); }

// The days on which a source's remarks were stamped with a year.
std::set<Time> days_of_remarks(const Source& source) {
  std::set<Time> days;
  for (const Remark& remark : source.remarks) {
    if (remark.stamped && remark.clock > Clock::kNoYear) days.insert(day_of(remark.last));
  }
  return days;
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
  std::vector<Time> stamps;
  for (const Story& story : stories) {
    for (const Source& source : story.sources) {
      if (const auto own = days_of_remarks(source); !own.empty()) stamps.push_back(*own.rbegin());
    }
  }
  return stamps.empty() ? std::nullopt : std::optional(median(stamps));
}

// The year that puts `time` beside `anchor`, as a difference from its own; 0 if none does.
int years_towards(Time time, Time anchor) {
  const auto years = static_cast<int>(std::chrono::round<std::chrono::years>(anchor - time).count());
  const bool beside = std::chrono::abs(add_years(time, years) - anchor) < std::chrono::days(45);
  // A BMC that was reset to 2000 says nothing of the year.
  return beside && years > -15 ? years : 0;
}

int years_to_nearest(Time time, const std::set<Time>& anchors) {
  std::pair<Duration, int> best{std::chrono::days(45), 0};
  for (const Time anchor : anchors) {
    const int years = years_towards(time, anchor);
    best = std::min(best, {std::chrono::abs(add_years(time, years) - anchor), years});
  }
  return best.second;
}

void move_years(Source& source, int years) {
  if (years != 0) change_times(source, [&](Time time) { return add_years(time, years); });
}

// One time for each day on which some log that has dates starts or ends.
std::set<Time> days_with_logs(const std::vector<Story>& stories) {
  std::set<Time> days;

  for (const Story& story : stories) {
    for (const Source& source : story.sources) {
      days.merge(days_of_remarks(source));
      if (source.has_dates()) days.insert({day_of(source.first), day_of(source.last)});
    }
  }
  return days;
}

// PyTorch's stamps have no year. Whichever log is nearest in the calendar gives it.
void complete_job_dates(Source& source, const std::set<Time>& days, const FromLocal& from_local) {
  std::map<Time, int> years_by_day;
  for (Remark& remark : source.remarks) {
    if (remark.clock == Clock::kNoYear) {
      const auto [entry, is_new] = years_by_day.try_emplace(day_of(remark.first));
      if (is_new) entry->second = years_to_nearest(remark.first, days);
      remark.first = add_years(remark.first, entry->second);
      remark.last = add_years(remark.last, entry->second);
    }
    if (!from_local || !remark.has_date() || remark.clock == Clock::kExact) continue;
    remark.first = from_local(remark.first);
    remark.last = from_local(remark.last);
  }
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
  const auto days = days_with_logs(stories);
  for (Story& story : stories) {
    for (Source& source : story.sources) {
      if (source.channel == Channel::kJob) complete_job_dates(source, days, from_local);
      if (!source.has_dates()) continue;
      if (from_local && source.clock != Clock::kExact) change_times(source, from_local);
      source.shift = Duration(0);
    }
  }
}

}  // namespace backstay
