#include "diagnose/incident.h"

#include <algorithm>
#include <map>

#include "diagnose/html_gather.h"
#include "diagnose/wording.h"

namespace backstay {
namespace {

using Kind = Group::Kind;

constexpr std::size_t kMaxChapterLines = 12;
constexpr std::size_t kMaxFaultLines = 12;

std::vector<std::string> names_of(const std::set<std::size_t>& hosts, const std::vector<Story>& stories) {
  std::vector<std::string> names;
  for (const auto host : hosts) {
    if (!stories[host].host.empty()) names.push_back(stories[host].host);
  }
  std::ranges::sort(names);
  return names;
}

Evidence cite(const Event& event, const Story& story, Evidence::Kind kind) {
  return {.kind = kind,
          .host = story.host,
          .file = event.source->origin.name,
          .line = event.burst->line,
          .text = event.burst->text,
          .glyph = event.glyph().name,
          .time = event.is_timed() ? std::optional(event.first) : std::nullopt,
          .count = event.count,
          .note = event.burst->note,
          .more = event.burst->more};
}

Evidence cite(const Clue& clue, const Story& story, Evidence::Kind kind) {
  if (clue.event != nullptr) return cite(*clue.event, story, kind);
  return {.kind = kind,
          .host = story.host,
          .file = clue.source->origin.name,
          .line = clue.sighting->line,
          .text = clue.sighting->text,
          .time = clue.time};
}

// The survivors' chapters; then one line for each glyph and channel, the lead's first; then shared unknown
// lines.
std::vector<Evidence> gather_evidence(const Group& group, const Clues& clues,
                                      const std::vector<Story>& stories) {
  std::vector<Evidence> evidence;
  std::set<std::pair<std::string_view, Channel>> cited;
  for (const Clue& clue :
       std::span(clues.chapters).first(std::min(clues.chapters.size(), kMaxChapterLines))) {
    evidence.push_back(cite(clue, stories[clue.host], Evidence::Kind::kChapter));
    cited.emplace(clue.name, clue.source->channel);
  }
  const std::size_t limit = evidence.size() + kMaxFaultLines;
  const auto add = [&](const Event& event, std::size_t host) {
    if (evidence.size() < limit && cited.emplace(event.glyph().name, event.source->channel).second) {
      evidence.push_back(cite(event, stories[host], Evidence::Kind::kFault));
    }
  };
  const auto add_episode = [&](const Episode& episode) {
    add(*episode.lead, episode.host);
    for (const Event* event : episode.events) {
      add(*event, episode.host);
      for (const Event& echo : event->echoes) add(echo, episode.host);
    }
  };
  if (!group.episodes.empty()) {
    add_episode(group.lead());
    add_episode(group.typical());
  }
  std::ranges::for_each(group.episodes, add_episode);
  for (const Clue& clue : clues.shared) {
    if (evidence.size() < limit + 3 && cited.emplace(clue.name, clue.source->channel).second) {
      evidence.push_back(cite(clue, stories[clue.host], Evidence::Kind::kClue));
    }
  }
  return evidence;
}

// Where nothing was logged, the evidence is the last thing that was.
void cite_last_words(const std::set<std::size_t>& silent, const std::vector<Story>& stories,
                     std::vector<Evidence>& evidence) {
  std::size_t left = 2;
  for (auto host = silent.begin(); host != silent.end() && left > 0; ++host, --left) {
    const Story& story = stories[*host];
    const auto source = std::ranges::find_if(story.sources, [&](const Source& s) {
      return s.channel == Channel::kSystem && s.has_dates() && s.aligned(s.last) == story.presence->last;
    });
    if (story.presence->stops.size() != 1 || story.presence->stops.front().next_boot) continue;
    evidence.push_back({.kind = Evidence::Kind::kSilence,
                        .host = story.host,
                        .file = source->origin.name,
                        .line = source->last_line.number,
                        .text = source->last_line.message,
                        .time = story.presence->last,
                        .note = "the log ends here"});
  }
}

std::vector<Signature> find_signatures(const Group& group, const Clues& clues,
                                       const std::vector<Story>& stories) {
  std::map<std::size_t, std::vector<std::string>> of_host;
  const auto add = [&](std::size_t host, const std::string& name) {
    auto& glyphs = of_host[host];
    if (std::ranges::find(glyphs, name) == glyphs.end()) glyphs.push_back(name);
  };
  for (const Episode& episode : group.episodes) {
    for (const Event* event : episode.events) add(episode.host, event->glyph().name);
  }
  for (const Clue& clue : clues.shared) add(clue.host, clue.name);
  for (const Clue& clue : clues.chapters) add(clue.host, clue.name);
  std::map<std::vector<std::string>, std::set<std::size_t>> by_story;
  for (const auto& [host, glyphs] : of_host) by_story[glyphs].insert(host);
  std::vector<Signature> signatures;
  signatures.reserve(by_story.size());
  for (const auto& [glyphs, hosts] : by_story) signatures.push_back({glyphs, names_of(hosts, stories)});
  std::ranges::stable_sort(signatures, std::greater(),
                           [](const Signature& signature) { return signature.hosts.size(); });
  return signatures;
}

// What an injected fault brings on bears no mark. But a drill must not hide another cause that fell beside
// it.
bool is_wholly_injected(const Episode& episode) {
  return episode.lead->burst->injected && std::ranges::none_of(episode.events, [](const Event* event) {
           return !event->burst->injected && event->is_fault() && event->glyph().role == Role::kCause;
         });
}

void take_verdict(const Group& group, Incident& incident) {
  const Episode& lead = group.lead();
  incident.category = lead.glyph->category;
  incident.glyph = lead.glyph->name;
  incident.severity = lead.glyph->severity;
  incident.hardware = group.kind == Kind::kCoincidence ? std::nullopt : lead.glyph->hardware;
  incident.component = lead.component;
  incident.witnesses = lead.witnesses;
  incident.injected = std::ranges::all_of(group.episodes, is_wholly_injected);
  for (const Episode& episode : group.episodes) {
    if (episode.glyph == lead.glyph && episode.component != lead.component) incident.component.clear();
    if (episode.glyph == lead.glyph && episode.witnesses.size() > incident.witnesses.size())
      incident.witnesses = episode.witnesses;
  }
}

// A BMC keeps years of history. What is dated long before its host's own logs even start is likely dealt
// with.
std::optional<Duration> age_of(const Group& group, const std::vector<Story>& stories) {
  std::optional<Duration> age;
  for (const Episode& episode : group.episodes) {
    const auto& presence = stories[episode.host].presence;
    if (!presence || !episode.is_timed() ||
        episode.end() > std::min(presence->first, presence->last - std::chrono::days(7)))
      return std::nullopt;
    age = std::min(age.value_or(Duration::max()), presence->last - episode.end());
  }
  return age;
}

Confidence confidence_of(const Group& group, const Incident& incident) {
  const bool explained = !incident.common_causes.empty();
  if (group.episodes.empty() || group.kind == Kind::kCoincidence) return Confidence::kLow;
  const Glyph& glyph = *group.lead().glyph;
  if (incident.witnesses == std::vector<std::string>{"pcie"} && !explained) return Confidence::kLow;
  if (glyph.category == Category::kUnknown) return explained ? Confidence::kMedium : Confidence::kLow;
  const bool speaks_for_itself =
      glyph.role == Role::kCause && glyph.hardware && glyph.severity >= Severity::kError;
  return explained || speaks_for_itself ? Confidence::kHigh : Confidence::kMedium;
}

}  // namespace

Incident make_incident(const Group& group, const Clues& clues, const std::vector<Story>& stories,
                       const Attributes* attributes) {
  std::set<std::size_t> affected = group.affected();
  std::set<std::size_t> survivors;
  for (const Clue& clue : clues.chapters) survivors.insert(clue.host);
  for (const Clue& clue : clues.shared) affected.insert(clue.host);
  affected.insert(survivors.begin(), survivors.end());
  std::set<std::size_t> silent(group.silent.begin(), group.silent.end());
  std::erase_if(silent, [&](auto host) { return affected.contains(host); });
  std::set<std::size_t> failed = affected;
  failed.insert(silent.begin(), silent.end());

  Incident incident{.start = group.start,
                    .end = group.end,
                    .affected = names_of(affected, stories),
                    .survivors = names_of(survivors, stories),
                    .silent = names_of(silent, stories),
                    .signatures = find_signatures(group, clues, stories),
                    .searched_for_common_cause = failed.size() > 1 && attributes != nullptr,
                    .evidence = gather_evidence(group, clues, stories)};
  cite_last_words(silent, stories, incident.evidence);
  incident.charts.tracks = find_tracks(group, clues, silent, stories);
  if (failed.size() == 1) incident.host = stories[*failed.begin()].host;
  if (!group.episodes.empty()) take_verdict(group, incident);
  if (incident.searched_for_common_cause)
    incident.common_causes = attributes->common_causes(failed, group.start);
  const auto age = age_of(group, stories);
  incident.confidence = age ? Confidence::kLow : confidence_of(group, incident);
  put_into_words({.group = group,
                  .clues = clues,
                  .stories = stories,
                  .failed_hosts = failed.size(),
                  .age = age,
                  .has_inventory = attributes != nullptr && attributes->has_inventory(),
                  .unlogged_taken_as_healthy =
                      incident.searched_for_common_cause && attributes->assumes_unlogged_are_healthy(failed)},
                 incident);
  return incident;
}

}  // namespace backstay
