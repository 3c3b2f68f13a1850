#include "diagnose/injections.h"

#include <algorithm>

#include "logs/marker_entry.h"
#include "records/injection_marker.h"

namespace backstay {
namespace {

InjectionMarker marker_of(const Remark& remark, const Source& source) {
  constexpr std::int64_t kMostSeconds = 1'000'000'000;
  const std::chrono::seconds length(
      std::clamp<std::int64_t>(remark.values.number("seconds").value_or(0), 0, kMostSeconds));
  InjectionMarker marker{.start = source.aligned(remark.first), .end = source.aligned(remark.first) + length};
  for (const auto& [name, text] : remark.values.items) {
    if (name == "component") marker.components.push_back(text);
    if (name == "glyph") marker.glyphs.push_back(text);
  }
  return marker;
}

std::vector<InjectionMarker> markers_of(const Story& story) {
  std::vector<InjectionMarker> markers;
  for (const Source& source : story.sources) {
    if (source.channel != Channel::kTool) continue;
    for (const Remark& remark : source.remarks) {
      if (remark.is(kMarkerGlyph)) markers.push_back(marker_of(remark, source));
    }
  }
  return markers;
}

}  // namespace

void mark_injected_bursts(Story& story) {
  const auto markers = markers_of(story);
  if (markers.empty()) return;
  for (Source& source : story.sources) {
    for (Burst& burst : source.bursts) {
      if (!source.shift && !burst.true_time) continue;
      const Time first = source.start_of(burst);
      const Time last = first + (burst.last - burst.first);
      burst.injected |= std::ranges::any_of(markers, [&](const InjectionMarker& marker) {
        return marker.overlaps(first, first) && marker.overlaps(last, last) &&
               marker.names(burst.component, burst.glyph->name);
      });
    }
  }
}

void mark_injected_job(const std::vector<Story>& stories, Incident& incident) {
  if (incident.host.empty() || !incident.start) return;
  const auto story = std::ranges::find(stories, incident.host, &Story::host);
  if (story == stories.end()) return;
  incident.injected |= std::ranges::any_of(markers_of(*story), [&](const InjectionMarker& marker) {
    const bool is_aimed_at_a_job = marker.components.empty() && marker.glyphs.empty();
    return marker.overlaps(*incident.start, *incident.start) &&
           (is_aimed_at_a_job ? incident.hardware != true : marker.names(incident.component, incident.glyph));
  });
}

}  // namespace backstay
