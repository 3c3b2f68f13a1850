#include <map>
#include <set>

#include "base/text.h"
#include "diagnose/html_parts.h"

namespace backstay {
namespace {

constexpr std::size_t kMostLanes = 14;

// In the order of Track::Kind.
constexpr std::array kMarks{Mark::kFailed, Mark::kKey, Mark::kSilent, Mark::kVictim};
constexpr std::array<std::string_view, 4> kMeanings{"part of the fault", "a survivor's extra chapter",
                                                    "last line of a silent host", "reported by a victim"};

// A job's lines are in no track: only those that are cited have a time.
std::vector<Track> cited_tracks(const Incident& incident) {
  std::map<std::pair<Track::Kind, std::string>, std::vector<Time>> times;
  for (const Evidence& item : incident.evidence) {
    const bool is_victim = kind_of(item, incident) == Evidence::Kind::kVictim;
    const auto& tracks = incident.charts.tracks;
    const bool is_tracked = std::ranges::find(tracks, item.glyph, &Track::name) != tracks.end();
    if (item.time && !item.glyph.empty() && (is_victim || !is_tracked))
      times[{is_victim ? Track::Kind::kVictim : Track::Kind::kFault, item.glyph}].push_back(*item.time);
  }
  std::vector<Track> tracks;
  tracks.reserve(times.size());
  for (const auto& [key, when] : times)
    tracks.push_back({.kind = key.first, .name = key.second, .times = when});
  return tracks;
}

std::string who_logged(const Track& track, const Incident& incident) {
  if (track.hosts > 1 || track.kind == Track::Kind::kSilence) return counted(track.hosts, "host");
  std::set<std::string> names;
  for (const Evidence& item : incident.evidence) {
    if (item.glyph != track.name ||
        (kind_of(item, incident) == Evidence::Kind::kVictim) != (track.kind == Track::Kind::kVictim))
      continue;
    names.insert(item.rank ? fmt::format("rank {}", *item.rank) : abridged(item.host, kMaxNameBytes));
  }
  names.erase("");
  if (names.empty() && track.kind == Track::Kind::kChapter && incident.survivors.size() == 1)
    return abridged(incident.survivors.front(), kMaxNameBytes);
  if (names.empty()) return track.hosts == 1 ? "1 host" : "";
  return names.size() == 1 ? *names.begin() : fmt::format("{} and others", *names.begin());
}

// With its date only if that is not the incident's.
std::string short_time(Time time, const Incident& incident) {
  const std::string stamp = readable_time(time);
  const bool on_first_day = incident.start && readable_time(*incident.start).starts_with(stamp.substr(0, 10));
  return on_first_day ? stamp.substr(11, 8) : stamp.substr(0, 19);
}

// A hang is logged only when it times out, long after it began.
std::optional<Lane> unlogged_start(const Incident& incident, const std::vector<Track>& tracks) {
  if (incident.jobs.empty() || !incident.start) return std::nullopt;
  Time first = Time::max();
  for (const Track& track : tracks) first = std::min(first, std::ranges::min(track.times));
  if (first - *incident.start < std::chrono::seconds(5)) return std::nullopt;
  return Lane{.label = "the failure begins",
              .note = fmt::format("at {}, {} before these lines", short_time(*incident.start, incident),
                                  format_duration(first - *incident.start)),
              .times = {*incident.start}};
}

Lane lane_of(const Track& track, const Incident& incident, std::size_t most_hosts) {
  const bool is_silence = track.kind == Track::Kind::kSilence;
  const auto [first, last] = std::ranges::minmax(track.times);
  const std::string who = who_logged(track, incident);
  const std::string time = short_time(first, incident);
  const bool at_once = last - first < std::chrono::seconds(1);
  return {.label = is_silence ? Html("logs stop") : code(track.name),
          .note = fmt::format("{}{}{} {}", who, who.empty() ? "" : ", ", at_once ? "at" : "from", time),
          .mark = kMarks[static_cast<std::size_t>(track.kind)],
          .times = track.times,
          // A host's last routine line may come long before it died.
          .widens_axis = !is_silence || track.hosts == most_hosts};
}

}  // namespace

Html timeline_of(const Incident& incident) {
  std::vector<Track> tracks = incident.charts.tracks;
  std::ranges::move(cited_tracks(incident), std::back_inserter(tracks));
  std::erase_if(tracks, [](const Track& track) { return track.times.empty(); });
  if (tracks.empty()) return {};
  const auto start = unlogged_start(incident, tracks);
  // One moment alone is in the verdict already.
  if (!start && tracks.size() == 1 && tracks.front().times.size() == 1) return {};

  const std::size_t all = tracks.size();
  const std::size_t most_hosts = std::ranges::max(tracks, {}, &Track::hosts).hosts;
  std::ranges::stable_sort(tracks, std::greater(), [&](const Track& track) {
    return std::tuple(track.name == incident.glyph, track.hosts == most_hosts && most_hosts > 1,
                      track.kind == Track::Kind::kChapter, track.hosts);
  });
  tracks.resize(std::min(all, kMostLanes));
  std::ranges::stable_sort(tracks, {}, [&](const Track& track) {
    // Sources differ in precision, so within a second the order is that of the evidence.
    const auto cited = std::ranges::find(incident.evidence, track.name, &Evidence::glyph);
    return std::tuple(track.kind == Track::Kind::kSilence,
                      std::chrono::floor<std::chrono::seconds>(std::ranges::min(track.times)),
                      track.kind != Track::Kind::kChapter, cited, std::ranges::min(track.times));
  });

  std::vector<Lane> lanes;
  std::map<Mark, std::string> meanings;
  if (start) {
    lanes.push_back(*start);
    meanings.emplace(start->mark, kMeanings.front());
  }
  for (const Track& track : tracks) {
    lanes.push_back(lane_of(track, incident, most_hosts));
    meanings.emplace(lanes.back().mark, kMeanings[static_cast<std::size_t>(track.kind)]);
  }
  const TimelineChart chart = timeline_chart(lanes);
  Html content = faint(fmt::format(
      "When each kind of line began{}.{}", most_hosts > 1 ? " on each host" : "",
      chart.step == Duration() ? "" : fmt::format(" A bar covers {}.", format_duration(chart.step))));
  content += chart.html;
  if (meanings.size() > 1) content += legend({meanings.rbegin(), meanings.rend()});
  if (!std::ranges::all_of(incident.evidence, [](const Evidence& item) { return item.time.has_value(); }))
    content += faint("Lines that carry no time are only in the evidence.");
  if (all > kMostLanes)
    content += faint(fmt::format("Left out: {}.", counted(all - kMostLanes, "rarer line")));
  return content;
}

}  // namespace backstay
