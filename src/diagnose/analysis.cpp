#include "diagnose/analysis.h"

#include <map>
#include <tuple>

#include "base/text.h"
#include "diagnose/clocks.h"
#include "diagnose/coincidences.h"
#include "diagnose/fabric.h"
#include "diagnose/gpu_bus.h"
#include "diagnose/grouping.h"
#include "diagnose/html_gather.h"
#include "diagnose/incident.h"
#include "diagnose/injections.h"
#include "diagnose/jobs.h"
#include "diagnose/silence.h"
#include "diagnose/timeline.h"

namespace backstay {
namespace {

// The time that a typical host's logs cover.
struct Coverage {
  Duration span{};
  std::optional<Time> end;
};

Coverage coverage_of(const std::vector<Story>& stories) {
  for (const Channel channel : {Channel::kSystem, Channel::kBmc}) {
    std::vector<Time> firsts;
    std::vector<Time> lasts;
    for (const Story& story : stories) {
      for (const Source& source : story.sources) {
        if (source.channel != channel || !source.shift) continue;
        firsts.push_back(source.aligned(source.first));
        lasts.push_back(source.aligned(source.last));
      }
    }
    if (!lasts.empty()) return {quantile(lasts, 0.9) - quantile(firsts, 0.1), quantile(lasts, 0.9)};
  }
  return {};
}

std::vector<Group> find_groups(const std::vector<Story>& stories, const Layout& usual_gpus,
                               const Catalog& catalog, const Attributes& attributes, Duration span) {
  std::vector<Episode> all;
  for (std::size_t host = 0; host < stories.size(); ++host) {
    auto episodes = find_episodes(stories[host], host);
    join_gpu_witnesses(stories[host], episodes, usual_gpus, catalog);
    std::ranges::move(episodes, std::back_inserter(all));
  }
  auto groups =
      group_episodes(std::move(all), stories, span, [&](const auto& hosts, std::optional<Time> when) {
        return !attributes.common_causes(hosts, when).empty();
      });
  add_shared_warnings(groups, stories, span);
  add_silent_hosts(groups, stories);
  return groups;
}

std::vector<Notice> find_notices(const std::vector<Story>& stories, const std::vector<Group>& groups,
                                 const std::vector<Incident>& incidents) {
  std::set<const Event*> used;
  for (const Group& group : groups) {
    for (const Episode& episode : group.episodes) used.insert(episode.events.begin(), episode.events.end());
  }
  // A lone warning that stopped a job is in an incident, but in none of these groups.
  std::set<std::tuple<std::string_view, std::string_view, std::uint64_t>> cited;
  for (const Incident& incident : incidents) {
    for (const Evidence& item : incident.evidence) cited.emplace(item.host, item.file, item.line);
  }
  std::map<std::string_view, Notice> by_glyph;
  for (const Story& story : stories) {
    std::set<const Glyph*> seen;
    for (const Event& event : story.events) {
      if (event.glyph().severity == Severity::kInfo || event.burst->count == 0 || used.contains(&event))
        continue;
      if (cited.contains({story.host, event.source->origin.name, event.burst->line})) continue;
      Notice& notice = by_glyph.try_emplace(event.glyph().name, Notice{event.glyph().name}).first->second;
      notice.count += event.count;
      notice.hosts += seen.insert(&event.glyph()).second ? 1 : 0;
    }
  }
  std::vector<Notice> notices;
  notices.reserve(by_glyph.size());
  for (auto& [name, notice] : by_glyph) notices.push_back(std::move(notice));
  std::ranges::stable_sort(notices, std::greater(), &Notice::count);
  return notices;
}

// Whoever gives a job's output asks about that job, and about its last failure. Only a storm that is no
// older, or a host that several jobs share, matters more.
void put_jobs_first(std::vector<Incident>& incidents) {
  std::optional<Time> last_job;
  for (const Incident& incident : incidents) {
    if (!incident.jobs.empty()) last_job = std::max(last_job, incident.start);
  }
  std::ranges::stable_sort(incidents, std::greater(), [&](const Incident& incident) {
    const bool is_storm = incident.host.empty() && incident.affected.size() + incident.silent.size() >= 5 &&
                          incident.hardware != false && !incident.glyph.starts_with("job.");
    const bool leads = is_storm && (!incident.jobs.empty() || (last_job && incident.end >= last_job));
    return std::tuple(
        leads, std::min<std::size_t>(incident.jobs.size(), 2),
        incident.jobs.empty() ? std::nullopt : std::optional(incident.end.value_or(Time::max())));
  });
}

// Recent before old, then faults before hints, then by size, severity and time.
void sort_by_importance(std::vector<Incident>& incidents, std::optional<Time> logs_end) {
  std::ranges::stable_sort(incidents, std::greater(), [&](const Incident& incident) {
    const bool recent = !incident.end || !logs_end || *incident.end > *logs_end - std::chrono::days(7);
    const auto hosts = std::max<std::size_t>(incident.affected.size() + incident.silent.size(), 1);
    return std::tuple(recent, incident.confidence != Confidence::kLow, hosts,
                      incident.hardware.value_or(true), recent ? incident.severity : Severity::kError,
                      incident.end);
  });
  put_jobs_first(incidents);
}

std::string describe_adjustments(const std::vector<ClockAdjustment>& adjustments) {
  const auto largest = std::ranges::max_element(adjustments, {}, [](const ClockAdjustment& adjustment) {
    return std::chrono::abs(adjustment.added.value_or(Duration(0)));
  });
  const std::string error = !largest->added ? "had no dates"
                                            : fmt::format("was {} {}", format_duration(*largest->added),
                                                          *largest->added > Duration(0) ? "behind" : "ahead");
  if (adjustments.size() == 1)
    return fmt::format("the clock of {} {}; it was aligned by {}", largest->file, error, largest->by);
  return fmt::format(
      "the clocks of {} were aligned by events that they share with other logs; the furthest off, {}, {}",
      counted(adjustments.size(), "log"), largest->file, error);
}

}  // namespace

void analyse(std::vector<Story>& stories, const Inventory& inventory, const Catalog& catalog,
             Diagnosis& diagnosis) {
  mark_fabric_faults(stories, catalog);
  diagnosis.clock_adjustments = align_clocks(stories);
  if (!diagnosis.clock_adjustments.empty())
    diagnosis.warnings.push_back(describe_adjustments(diagnosis.clock_adjustments));
  const Layout usual_gpus = mark_absent_gpus(stories, catalog);
  for (Story& story : stories) {
    mark_injected_bursts(story);
    story.events = events_of(story);
  }

  const Coverage coverage = coverage_of(stories);
  const Attributes attributes(stories, inventory, diagnosis.warnings);
  const ClueFinder finder(stories, coverage.span);
  auto groups = find_groups(stories, usual_gpus, catalog, attributes, coverage.span);
  std::ranges::stable_sort(groups, std::greater(),
                           [](const Group& group) { return group.affected().size() + group.silent.size(); });
  for (const Group& group : groups) {
    const bool alone = group.kind == Group::Kind::kOneHost;
    const bool search = diagnosis.incidents.size() < kMaxGroupsSearched;
    diagnosis.incidents.push_back(
        make_incident(group, alone ? Clues() : finder.find(group), stories, search ? &attributes : nullptr));
  }
  for (const auto& clues : finder.outbreaks(groups)) {
    Group group;
    group.kind = Group::Kind::kCoincidence;
    group.start = clues.front().time;
    group.end = clues.back().time;
    diagnosis.incidents.push_back(make_incident(group, {.shared = clues}, stories, &attributes));
  }
  add_job_failures(stories, inventory, groups, catalog, diagnosis);
  trace_to_switch_ports(diagnosis.incidents, stories);
  sort_by_importance(diagnosis.incidents, coverage.end);
  diagnosis.notices = find_notices(stories, groups, diagnosis.incidents);
  gather_charts(diagnosis, stories, attributes, catalog);
}

}  // namespace backstay
