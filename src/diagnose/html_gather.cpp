#include "diagnose/html_gather.h"

#include <algorithm>

#include "correlate/sample.h"
#include "diagnose/html_headings.h"

namespace backstay {
namespace {

constexpr std::size_t kMostValues = 6;
constexpr std::size_t kMostProfiles = 3;

class TrackList {
 public:
  void add(Track::Kind kind, std::string_view name, std::size_t host, std::optional<Time> time) {
    Entry& entry = entries_[{kind, name}];
    entry.hosts.push_back(host);
    if (time) entry.times.push_back(*time);
  }

  std::vector<Track> take() {
    std::vector<Track> tracks;
    for (auto& [key, entry] : entries_) {
      std::ranges::sort(entry.hosts);
      const auto hosts = entry.hosts.size() - std::ranges::unique(entry.hosts).size();
      tracks.push_back({key.first, std::string(key.second), hosts, std::move(entry.times)});
    }
    return tracks;
  }

 private:
  struct Entry {
    std::vector<std::size_t> hosts;
    std::vector<Time> times;
  };

  std::map<std::pair<Track::Kind, std::string_view>, Entry> entries_;
};

std::optional<Time> last_word(const Story& story, const Group& group) {
  if (!story.presence || !group.start) return std::nullopt;
  const auto stop = story.presence->stop_between(*group.start, *group.end);
  return stop ? stop->last_word : story.presence->last;
}

bool is_named_by(const std::vector<CommonCause>& causes, std::string_view attribute, std::string_view value) {
  return std::ranges::any_of(causes, [&](const CommonCause& cause) {
    return std::ranges::any_of(
        cause.where, [&](const auto& key) { return key.first == attribute && key.second == value; });
  });
}

AttributeRates rates_by(const Column& column, const std::vector<bool>& failed,
                        const std::vector<CommonCause>& causes) {
  std::vector<Rate> rates;
  rates.reserve(column.spellings.size());
  for (const auto spelling : column.spellings) rates.push_back({std::string(spelling)});
  for (std::size_t unit = 0; unit < failed.size(); ++unit) {
    ++rates[column.values[unit]].total;
    rates[column.values[unit]].failed += failed[unit] ? 1 : 0;
  }
  AttributeRates result{.name = std::string(column.name), .unknown = rates[kUnknown]};
  rates.erase(rates.begin() + kUnknown);
  std::ranges::stable_sort(rates, std::greater(), [&](const Rate& rate) {
    return std::pair(rate.failed > 0 && is_named_by(causes, column.name, rate.value), rate.failed);
  });
  // "1 other value" would take the same room as the value.
  const std::size_t shown = rates.size() <= kMostValues ? rates.size() : kMostValues - 1;
  for (const Rate& rate : std::span(rates).subspan(shown)) {
    result.others.failed += rate.failed;
    result.others.total += rate.total;
  }
  result.other_values = rates.size() - shown;
  result.rates.assign(rates.begin(), rates.begin() + static_cast<std::ptrdiff_t>(shown));
  return result;
}

Keys keys_of(const Where& where, const Sample& sample) {
  Keys keys;
  const auto& columns = sample.columns();
  for (const auto& [name, value] : where) {
    const auto column = std::ranges::find(columns, name, &Column::name);
    if (column == columns.end()) return {};
    const auto spelling = std::ranges::find(column->spellings, value);
    keys = with_key(keys, {static_cast<std::uint32_t>(column - columns.begin()),
                           static_cast<std::uint32_t>(spelling - column->spellings.begin())});
  }
  return keys;
}

std::set<std::size_t> failed_hosts(const Incident& incident, const std::vector<Story>& stories) {
  std::set<std::size_t> failed;
  for (std::size_t host = 0; host < stories.size(); ++host) {
    const auto is_in = [&](const auto& names) {
      return std::ranges::binary_search(names, stories[host].host);
    };
    if (is_in(incident.affected) || is_in(incident.silent)) failed.insert(failed.end(), host);
  }
  return failed;
}

void add_rates(Incident& incident, const std::vector<Story>& stories, const Attributes& attributes) {
  const Population population = attributes.population(failed_hosts(incident, stories), incident.start);
  const Sample sample(population);
  for (const Column& column : sample.columns()) {
    if (!is_secret_heading(column.name))
      incident.charts.rates.push_back(rates_by(column, population.failed, incident.common_causes));
  }
  std::set<std::uint32_t> covered;
  for (const CommonCause& cause : incident.common_causes) {
    const Keys keys = keys_of(cause.where, sample);
    if (keys.empty()) continue;
    for (const auto unit : sample.split(sample.everyone(), keys).inside) {
      if (!population.failed[unit] && !attributes.name_of(unit).empty()) covered.insert(unit);
    }
  }
  for (const auto unit : covered) incident.charts.at_risk.push_back(attributes.name_of(unit));
}

void add_profiles(Incident& incident, const Attributes& attributes) {
  const auto names = incident.host.empty() ? incident.survivors : std::vector{incident.host};
  for (const std::string& name : std::span(names).first(std::min(names.size(), kMostProfiles))) {
    std::size_t host = 0;
    while (host < attributes.host_count() && attributes.name_of(host) != name) ++host;
    if (host == attributes.host_count()) continue;
    Where known = attributes.describe(host, incident.start);
    std::erase_if(known, [](const auto& entry) { return !is_equipment_heading(entry.first); });
    if (!known.empty()) incident.charts.profiles.push_back({name, std::move(known)});
  }
}

std::vector<FleetHost> fleet_of(const Attributes& attributes, std::size_t logged) {
  const auto& columns = attributes.inventory().attributes;
  const auto racks = std::ranges::find_if(columns, is_rack_heading, &Attribute::name);
  std::vector<FleetHost> hosts;
  hosts.reserve(attributes.host_count());
  for (std::size_t unit = 0; unit < attributes.host_count(); ++unit) {
    const auto row = attributes.row_of(unit);
    if (attributes.name_of(unit).empty()) continue;
    hosts.push_back(
        {attributes.name_of(unit), row && racks != columns.end() ? racks->values[*row] : "", unit < logged});
  }
  return hosts;
}

// A job's output may name hosts that have no log and no row of their own.
void add_hosts_of_jobs(const Incident& incident, std::vector<FleetHost>& hosts) {
  if (incident.jobs.empty()) return;
  std::set<std::string> missing;
  if (!incident.host.empty()) missing.insert(incident.host);
  for (const FailedJob& job : incident.jobs) missing.insert(job.hosts.begin(), job.hosts.end());
  for (const FleetHost& host : hosts) missing.erase(host.name);
  for (const std::string& name : missing) hosts.push_back({.name = name, .has_logs = false});
}

}  // namespace

std::vector<Track> find_tracks(const Group& group, const Clues& clues, const std::set<std::size_t>& silent,
                               const std::vector<Story>& stories) {
  TrackList tracks;
  std::set<std::pair<std::size_t, std::string_view>> chapters;
  for (const Clue& clue : clues.chapters) {
    if (chapters.emplace(clue.host, clue.name).second)
      tracks.add(Track::Kind::kChapter, clue.name, clue.host, clue.time);
  }
  for (const Episode& episode : group.episodes) {
    std::vector<const Glyph*> seen;
    for (const Event* event : episode.events) {
      const Glyph& glyph = event->glyph();
      if (std::ranges::count(seen, &glyph) > 0 || chapters.contains({episode.host, glyph.name})) continue;
      seen.push_back(&glyph);
      tracks.add(Track::Kind::kFault, glyph.name, episode.host,
                 event->is_timed() ? std::optional(event->first) : std::nullopt);
    }
  }
  for (const Clue& clue : clues.shared) tracks.add(Track::Kind::kFault, clue.name, clue.host, clue.time);
  for (const auto host : silent) tracks.add(Track::Kind::kSilence, "", host, last_word(stories[host], group));
  return tracks.take();
}

void gather_charts(Diagnosis& diagnosis, const std::vector<Story>& stories, const Attributes& attributes,
                   const Catalog& catalog) {
  if (!diagnosis.charts.wanted) return;
  diagnosis.charts.hosts = fleet_of(attributes, stories.size());
  for (const auto& [name, glyph] : catalog.glyphs()) diagnosis.charts.meanings.emplace(name, glyph.summary);
  for (std::size_t i = 0; i < std::min(diagnosis.incidents.size(), kMaxIncidentsShown); ++i) {
    Incident& incident = diagnosis.incidents[i];
    if (i == 0) add_hosts_of_jobs(incident, diagnosis.charts.hosts);
    add_profiles(incident, attributes);
    if (i < kMaxIncidentsCharted && incident.searched_for_common_cause)
      add_rates(incident, stories, attributes);
  }
}

}  // namespace backstay
