#include "diagnose/clues.h"

#include <tsl/robin_map.h>

#include <tuple>

#include "diagnose/coincidences.h"
#include "diagnose/timeline.h"
#include "logs/templates.h"
#include "logs/tokens.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

// The moment of a storm, around each host's own failure.
constexpr Duration kBefore = 20s;
constexpr Duration kAfter = 40s;
// A known fault can lead by longer, since it needs no rarity to be believed.
constexpr Duration kFaultBefore = 2min;

std::vector<std::string> mine_together(std::vector<Story>& stories) {
  tsl::robin_map<std::uint64_t, std::uint32_t> index;
  std::vector<std::string_view> shapes;
  std::vector<UnknownLine*> lines;
  for (Story& story : stories) {
    for (Source& source : story.sources) {
      for (UnknownLine& line : source.unknown) {
        const auto [entry, added] = index.try_emplace(line.shape_hash, shapes.size());
        if (added) shapes.push_back(source.shape_of(line));
        line.template_id = entry->second;
        lines.push_back(&line);
      }
    }
  }
  Templates mined = mine_templates(shapes);
  for (UnknownLine* line : lines) line->template_id = mined.of_shape[line->template_id];
  for (std::string& text : mined.texts) text = display_template(text);
  return std::move(mined.texts);
}

bool is_beside_fault(const Story& story, Time time) {
  return std::ranges::any_of(story.events, [&](const Event& event) {
    return event.is_fault() && time >= event.first - kBefore && time <= event.first + kAfter;
  });
}

std::size_t hosts_in(const std::vector<Clue>& clues) {
  std::set<std::size_t> hosts;
  for (const Clue& clue : clues) hosts.insert(clue.host);
  return hosts.size();
}

void sort_by_time(std::vector<Clue>& clues) {
  std::ranges::stable_sort(clues, {}, [](const Clue& clue) {
    return std::tuple(clue.time, clue.host,
                      clue.event != nullptr ? clue.event->burst->line : clue.sighting->line);
  });
}

// Another vendor's word for the storm is no extra chapter.
bool is_vendor_variant(const Clue& clue, const Glyph* typical) {
  if (clue.event == nullptr || typical == nullptr) return false;
  const Glyph& glyph = clue.event->glyph();
  return &glyph == typical || (clue.source->channel == Channel::kBmc &&
                               (glyph.category == typical->category || glyph.role != Role::kCause));
}

// When each host of the group failed: its first fault, or the storm's middle for a host that logged none.
std::map<std::size_t, std::pair<Time, Time>> moments_of(const Group& group) {
  std::vector<Time> starts{*group.start};
  for (const Episode& episode : group.episodes) starts.push_back(episode.start());
  const Time middle = median(starts);
  std::map<std::size_t, std::pair<Time, Time>> moments;
  for (const Episode& episode : group.episodes) {
    const Time own = std::chrono::abs(episode.start() - middle) < 1min ? middle : episode.start();
    moments.try_emplace(episode.host, std::min(own, episode.start()), std::max(own, episode.start()));
  }
  for (const auto host : group.silent) moments.try_emplace(host, middle, middle);
  return moments;
}

}  // namespace

ClueFinder::ClueFinder(std::vector<Story>& stories, Duration span)
    : stories_(stories), span_(std::max<Duration>(span, 10min)), templates_(mine_together(stories)) {
  std::vector<Usage> of_template(templates_.size());
  for (const Story& story : stories) {
    for (const Source& source : story.sources) {
      for (const UnknownLine& line : source.unknown) {
        Usage& usage = of_template[line.template_id];
        usage.bursts += line.bursts;
        for (const Sighting& sighting : line.sightings)
          usage.beside_faults += is_beside_fault(story, source.aligned(sighting.time)) ? 1 : 0;
      }
    }
    for (const Event& event : story.events) {
      Usage& usage = usage_[event.glyph().name];
      ++usage.bursts;
      usage.beside_faults += is_beside_fault(story, event.first) ? 1 : 0;
    }
  }
  for (std::size_t i = 0; i < templates_.size(); ++i) {
    usage_[templates_[i]] = of_template[i];
    one_offs_ += of_template[i].bursts == 1 && of_template[i].beside_faults == 0 ? 1 : 0;
  }
}

std::vector<Clue> ClueFinder::lines_between(std::size_t host, Time from, Time to) const {
  const Story& story = stories_[host];
  // What a host says while it starts again is not about the crash.
  for (const Time boot : story.presence ? std::span(story.presence->boots) : std::span<const Time>()) {
    if (boot > from + kBefore) to = std::min(to, boot - 1us);
  }
  std::vector<Clue> clues;
  for (const Event& event : story.events) {
    const Time earliest = event.is_fault() ? from - kFaultBefore : from;
    if (!event.is_timed() || event.first < earliest || event.first > to) continue;
    if (event.glyph().severity == Severity::kInfo || event.glyph().role == Role::kContext) continue;
    clues.push_back({host, event.glyph().name, event.first, event.source, &event});
  }
  for (const Source& source : story.sources) {
    for (const UnknownLine& line :
         source.shift ? std::span(source.unknown) : std::span<const UnknownLine>()) {
      for (const Sighting& sighting : line.sightings) {
        const Time time = source.aligned(sighting.time);
        const bool is_chatter = sighting.is_housekeeping && !sounds_alarming(templates_[line.template_id]);
        if (time >= from && time <= to && !is_chatter)
          clues.push_back({host, templates_[line.template_id], time, &source, nullptr, &sighting});
      }
    }
  }
  return clues;
}

// `chance` is the share of all hosts' time that the group's moments make up.
bool ClueFinder::is_remarkable(const std::vector<Clue>& clues, double chance) const {
  const Clue& clue = clues.front();
  if (clue.event != nullptr && clue.event->is_fault()) return true;
  const Usage& usage = usage_.find(clue.name)->second;
  const auto here_alone =
      std::ranges::count_if(clues, [&](const Clue& c) { return !is_beside_fault(stories_[c.host], c.time); });
  const auto elsewhere =
      static_cast<double>(usage.bursts - usage.beside_faults) - static_cast<double>(here_alone);
  if (clue.event != nullptr || sounds_alarming(clue.name))
    return elsewhere <= 0 ||
           (elsewhere <= 10.0 * static_cast<double>(clues.size()) && elsewhere * chance < 0.002);
  // Where lines that never recur are common, one more proves nothing unless several hosts have it.
  const bool novelty_is_rare = static_cast<double>(one_offs_) * chance < 0.2 || hosts_in(clues) > 1;
  return elsewhere * 2 < static_cast<double>(clues.size()) && novelty_is_rare;
}

Clues ClueFinder::find(const Group& group) const {
  if (!group.start) return {};
  const auto moments = moments_of(group);
  std::map<std::pair<std::string, Channel>, std::vector<Clue>> by_name;
  for (const auto& [host, moment] : moments) {
    for (Clue& clue : lines_between(host, moment.first - kBefore, moment.second + kAfter)) {
      by_name[{clue.name, clue.source->channel}].push_back(std::move(clue));
    }
  }
  const std::size_t members = moments.size();
  const bool is_instant = group.kind == Group::Kind::kStorm || group.kind == Group::Kind::kSilence;
  const std::size_t rare =
      is_instant ? std::min(std::max<std::size_t>(3, members / 10), (members + 2) / 4) : 0;
  const double chance =
      static_cast<double>(members) / static_cast<double>(stories_.size()) * (kBefore + kAfter) / span_;
  const Glyph* typical = group.episodes.empty() ? nullptr : group.typical().glyph;
  Clues found;
  for (const auto& [key, clues] : by_name) {
    const bool outlived_the_rest = group.is_mostly_silent() && key.second == Channel::kSystem;
    if ((is_vendor_variant(clues.front(), typical) && !outlived_the_rest) || !is_remarkable(clues, chance))
      continue;
    const auto hosts = hosts_in(clues);
    if (hosts <= rare) {
      found.chapters.insert(found.chapters.end(), clues.begin(), clues.end());
    } else if (clues.front().event == nullptr && hosts > 1 && hosts * 10 >= members) {
      found.shared.insert(found.shared.end(), clues.begin(), clues.end());
    }
  }
  sort_by_time(found.chapters);
  std::ranges::stable_sort(found.chapters, {}, [](const Clue& clue) {
    return clue.event != nullptr ? !clue.event->is_fault() : 1 + clue.sighting->is_housekeeping;
  });
  sort_by_time(found.shared);
  return found;
}

std::vector<std::vector<Clue>> ClueFinder::outbreaks(const std::vector<Group>& groups) const {
  constexpr std::size_t kLeastHosts = 5;
  std::vector<bool> alarming;
  alarming.reserve(templates_.size());
  for (const auto& text : templates_) alarming.push_back(sounds_alarming(text));
  std::map<std::uint32_t, std::vector<Clue>> by_template;
  for (std::size_t host = 0; host < stories_.size(); ++host) {
    for (const Source& source : stories_[host].sources) {
      for (const UnknownLine& line :
           source.shift ? std::span(source.unknown) : std::span<const UnknownLine>()) {
        if (!alarming[line.template_id] || line.sightings.empty() || line.sightings.front().is_housekeeping)
          continue;
        const Time time = source.aligned(line.sightings.front().time);
        if (is_booting(stories_[host], time)) continue;
        by_template[line.template_id].push_back(
            {host, templates_[line.template_id], time, &source, nullptr, &line.sightings.front()});
      }
    }
  }
  std::vector<std::vector<Clue>> found;
  for (auto& [id, clues] : by_template) {
    sort_by_time(clues);
    const Time middle = clues[clues.size() / 2].time;
    std::erase_if(clues, [&](const Clue& clue) { return std::chrono::abs(clue.time - middle) > 30s; });
    const auto same_instant = [&](const auto& other) {
      return std::chrono::abs(other.front().time - middle) < 2min;
    };
    if (hosts_in(clues) >= kLeastHosts &&
        clues.size() * 10 >= usage_.find(templates_[id])->second.bursts * 8 &&
        !is_during_incident(groups, middle) && std::ranges::none_of(found, same_instant)) {
      found.push_back(std::move(clues));
    }
  }
  return found;
}

}  // namespace backstay
