#include "diagnose/group.h"

#include <algorithm>
#include <map>

#include "diagnose/timeline.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

struct Tally {
  const Episode* earliest = nullptr;
  std::set<std::size_t> hosts;
  std::vector<Time> starts;
};

std::vector<Tally> tally_by_glyph(const std::vector<Episode>& episodes) {
  std::map<std::string_view, Tally> by_glyph;
  for (const Episode& episode : episodes) {
    Tally& tally = by_glyph[episode.glyph->name];
    if (tally.earliest == nullptr || episode.start() < tally.earliest->start()) tally.earliest = &episode;
    tally.hosts.insert(episode.host);
    tally.starts.push_back(episode.start());
  }
  std::vector<Tally> tallies;
  tallies.reserve(by_glyph.size());
  for (auto& [name, tally] : by_glyph) tallies.push_back(std::move(tally));
  std::ranges::stable_sort(tallies, {}, [](const Tally& tally) {
    return std::pair(-std::ssize(tally.hosts), tally.earliest->start());
  });
  return tallies;
}

bool can_explain_others(const Glyph& glyph) {
  return glyph.role == Role::kCause && glyph.severity >= Severity::kError && glyph.hardware.value_or(true);
}

}  // namespace

void Group::add(Episode episode) {
  if (episode.is_timed() && (hosts_.insert(episode.host).second || kind == Kind::kOneHost)) {
    start = std::min(start.value_or(episode.start()), episode.start());
    end = std::max(end.value_or(episode.start()), episode.start());
  }
  hosts_.insert(episode.host);
  episodes.push_back(std::move(episode));
}

const Episode& Group::typical() const { return *tally_by_glyph(episodes).front().earliest; }

const Episode& Group::lead() const {
  const auto tallies = tally_by_glyph(episodes);
  const Tally& most = tallies.front();
  const Time usual_start = median(most.starts);
  for (const Tally& tally : tallies) {
    const Glyph& glyph = *tally.earliest->glyph;
    if (&tally == &most || !can_explain_others(glyph)) continue;
    // A symptom yields to a cause logged with it, even by one host. A cause yields only to the building's.
    const bool is_facility = glyph.category == Category::kPower || glyph.category == Category::kCooling;
    if (can_explain_others(*most.earliest->glyph)
            ? is_facility && tally.earliest->start() < most.earliest->start()
            : tally.earliest->start() <= usual_start + 30s) {
      return *tally.earliest;
    }
  }
  return *most.earliest;
}

}  // namespace backstay
