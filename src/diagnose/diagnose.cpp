#include "diagnose/diagnose.h"

#include <map>
#include <tuple>

#include "base/text.h"
#include "diagnose/calendar.h"
#include "diagnose/clocks.h"
#include "diagnose/coincidences.h"
#include "diagnose/gpu_bus.h"
#include "diagnose/grouping.h"
#include "diagnose/incident.h"
#include "diagnose/silence.h"
#include "diagnose/timeline.h"
#include "logs/host_names.h"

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

Result<Inventory> load_inventory(const std::vector<std::string>& paths, const std::vector<Source>& sources) {
  if (paths.empty()) return Inventory();
  std::vector<NamedSource> named;
  named.reserve(sources.size());
  for (const Source& source : sources)
    named.push_back({source.host, source.origin.path, source.origin.root_bytes});
  auto hosts = resolve_hosts(named, {});
  std::ranges::sort(hosts);
  hosts.erase(std::ranges::unique(hosts).begin(), hosts.end());
  std::erase(hosts, "");
  return read_inventory(paths, hosts);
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

std::vector<Notice> find_notices(const std::vector<Story>& stories, const std::vector<Group>& groups) {
  std::set<const Event*> used;
  for (const Group& group : groups) {
    for (const Episode& episode : group.episodes) used.insert(episode.events.begin(), episode.events.end());
  }
  std::map<std::string_view, Notice> by_glyph;
  for (const Story& story : stories) {
    std::set<const Glyph*> seen;
    for (const Event& event : story.events) {
      if (event.glyph().severity == Severity::kInfo || event.burst->count == 0 || used.contains(&event))
        continue;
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

// Recent before old, then faults before hints, then by size, severity and time.
void sort_by_importance(std::vector<Incident>& incidents, std::optional<Time> logs_end) {
  std::ranges::stable_sort(incidents, std::greater(), [&](const Incident& incident) {
    const bool recent = !incident.end || !logs_end || *incident.end > *logs_end - std::chrono::days(7);
    const auto hosts = std::max<std::size_t>(incident.affected.size() + incident.silent.size(), 1);
    return std::tuple(recent, incident.confidence != Confidence::kLow, hosts,
                      incident.hardware.value_or(true), recent ? incident.severity : Severity::kError,
                      incident.end);
  });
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

void analyse(std::vector<Story>& stories, const Inventory& inventory, const Catalog& catalog,
             Diagnosis& diagnosis) {
  diagnosis.clock_adjustments = align_clocks(stories);
  if (!diagnosis.clock_adjustments.empty())
    diagnosis.warnings.push_back(describe_adjustments(diagnosis.clock_adjustments));
  const Layout usual_gpus = mark_absent_gpus(stories, catalog);
  for (Story& story : stories) story.events = events_of(story);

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
  sort_by_importance(diagnosis.incidents, coverage.end);
  diagnosis.notices = find_notices(stories, groups);
}

}  // namespace

Result<Diagnosis> diagnose(const DiagnoseRequest& request, const Catalog& catalog) {
  // A mistyped inventory should not cost a long read to find out.
  const auto inventory_files = find_inputs(request.inventories);
  if (!inventory_files) return fail(inventory_files.error());
  auto inputs = find_inputs(request.paths);
  if (!inputs) return fail(inputs.error());
  leave_out(*inventory_files, *inputs);

  Sources read = read_sources(*inputs, catalog, request.threads, request.on_progress);
  if (read.events == 0) return fail(nothing_to_read(request.paths, read.warnings));
  const auto inventory = load_inventory(request.inventories, read.sources);
  if (!inventory) return fail(inventory.error());

  auto stories = gather_stories(std::move(read.sources), inventory->hosts);
  Diagnosis diagnosis{.hosts = stories.size(), .events = read.events, .warnings = std::move(read.warnings)};
  if (stories.size() > 1 && stories.front().host.empty()) {
    --diagnosis.hosts;
    diagnosis.warnings.push_back(fmt::format(
        "{}: no host is named by the records or the path; put the file in a folder named after its host",
        stories.front().sources.front().origin.path));
  }
  diagnosis.warnings.insert(diagnosis.warnings.end(), inventory->warnings.begin(), inventory->warnings.end());
  complete_dates(stories, request.from_local);
  analyse(stories, *inventory, catalog, diagnosis);
  return diagnosis;
}

}  // namespace backstay
