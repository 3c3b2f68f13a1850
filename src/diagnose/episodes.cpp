#include "diagnose/episodes.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace backstay {
namespace {

using namespace std::chrono_literals;
using enum Category;

constexpr Duration kDay = 24h;

bool is_one_of(Category category, std::initializer_list<Category> group) {
  return std::ranges::find(group, category) != group.end();
}

bool share_a_clock(const Event& a, const Event& b) {
  return a.is_timed() ? b.is_timed() : a.source == b.source;
}

Time end_of(const Event& event) { return event.burst->sparse ? event.first : event.last; }

bool belongs(const Event& event, const Episode& episode) {
  // Each GPU that lspci lacks is a matter of its own.
  if (event.source->channel == Channel::kPciTree || !share_a_clock(event, *episode.lead)) return false;
  return event.first <= episode.end() + kEpisodeGap && end_of(event) >= episode.start() - kEpisodeGap &&
         are_related(event.glyph().category, episode.glyph->category);
}

// Lower is a better lead. A program's fault beside a hardware one is its victim, whichever was logged first.
int lead_rank(const Event& event) {
  const Glyph& glyph = event.glyph();
  if (!event.is_fault()) return glyph.role == Role::kCause ? 4 : 5;
  if (glyph.role == Role::kCause) return glyph.hardware.value_or(true) ? 0 : 2;
  return glyph.hardware.value_or(false) ? 1 : 3;
}

// The warnings that came on one component, within a day, at least as often as their limit.
std::vector<bool> find_floods(const std::vector<Event>& events) {
  std::map<std::tuple<std::string_view, std::string_view, const Source*>, std::vector<std::size_t>>
      by_component;
  for (std::size_t i = 0; i < events.size(); ++i) {
    const Event& event = events[i];
    if (event.is_fault() || event.glyph().limit == 0 || event.burst->count == 0) continue;
    by_component[{event.glyph().name, event.burst->component, event.is_timed() ? nullptr : event.source}]
        .push_back(i);
  }
  std::vector<bool> flooding(events.size());
  for (const auto& [key, indexes] : by_component) {
    for (auto first = indexes.begin(); first != indexes.end(); ++first) {
      std::uint64_t count = 0;
      auto last = first;
      for (; last != indexes.end() && events[*last].first - events[*first].first < kDay; ++last) {
        count += events[*last].count / (1 + (events[*last].last - events[*last].first) / kDay);
      }
      if (count >= events[*first].glyph().limit)
        std::for_each(first, last, [&](auto i) { flooding[i] = true; });
    }
  }
  return flooding;
}

// A warning that did harm: tasks hung on a file server, or the driver asked for a reset.
bool had_consequence(const Event& warning, std::span<const Event> later) {
  const Glyph& glyph = warning.glyph();
  if (glyph.severity != Severity::kWarning || glyph.role == Role::kContext || warning.is("gpu.recovery") ||
      warning.burst->count == 0)
    return false;
  const bool on_gpu = is_of_gpu(glyph.category);
  if (!on_gpu && !warning.is("fs.server_lost")) return false;
  for (const Event& event : later) {
    if (!share_a_clock(warning, event) || event.first > warning.last + (on_gpu ? Duration(5s) : kEpisodeGap))
      return false;
    if (event.is(on_gpu ? "gpu.recovery" : "host.hung_task") &&
        (!on_gpu || may_be_same_component(event.burst->component, warning.burst->component)))
      return true;
  }
  return false;
}

Episode* episode_for(const Event& event, std::vector<Episode>& episodes) {
  const auto found =
      std::find_if(episodes.rbegin(), episodes.rend(), [&](const Episode& e) { return belongs(event, e); });
  return found == episodes.rend() ? nullptr : &*found;
}

// A log with no place in time may tell again what a timed one tells.
void join_untimed(std::vector<Episode>& episodes) {
  for (Episode& untimed : episodes) {
    if (untimed.is_timed() || untimed.lead->source->channel == Channel::kPciTree) continue;
    const auto same = std::find_if(episodes.rbegin(), episodes.rend(), [&](const Episode& timed) {
      return timed.is_timed() && timed.has(untimed.glyph->category) &&
             may_be_same_component(timed.component, untimed.component);
    });
    if (same != episodes.rend()) same->absorb(std::exchange(untimed.events, {}));
  }
  std::erase_if(episodes, [](const Episode& episode) { return episode.events.empty(); });
}

// A GPU stays lost, or waits for its reset, from the fault that its host logged until the next boot.
void join_captures(const Story& story, std::vector<Episode>& episodes) {
  for (Episode& capture : episodes) {
    if (!capture.is_timed() || !is_capture(*capture.lead)) continue;
    const auto is_origin = [&](const Episode& logged) {
      if (logged.events.empty() || !logged.is_timed() || is_capture(*logged.lead)) return false;
      const auto is_between = [&](Time boot) { return boot > logged.end() && boot < capture.start(); };
      const bool explains =
          logged.has(capture.glyph->category) ||
          (capture.glyph->role == Role::kSymptom && logged.glyph->category != kApplication &&
           !logged.component.empty() && are_related(logged.glyph->category, capture.glyph->category));
      return explains && logged.start() <= capture.start() && capture.start() - logged.end() < 7 * kDay &&
             may_be_same_component(logged.component, capture.component) &&
             !(story.presence && std::ranges::any_of(story.presence->boots, is_between));
    };
    const auto origin = std::find_if(episodes.rbegin(), episodes.rend(), is_origin);
    if (origin != episodes.rend()) origin->absorb(std::exchange(capture.events, {}));
  }
  std::erase_if(episodes, [](const Episode& episode) { return episode.events.empty(); });
}

}  // namespace

bool is_capture(const Event& event) {
  return event.source->channel == Channel::kTool && event.glyph().category != kFabric;
}

Time Episode::start() const {
  const auto counts = [&](const Event* event) {
    return event == lead || (event->is_fault() && share_a_clock(*event, *lead));
  };
  return (*std::ranges::find_if(events, counts))->first;
}

Time Episode::end() const {
  Time last = end_of(*lead);
  for (const Event* event : events) {
    if ((event->is_fault() || !lead->is_fault()) && share_a_clock(*event, *lead))
      last = std::max(last, end_of(*event));
  }
  return last;
}

bool Episode::has(Category category) const {
  return std::ranges::any_of(events, [&](const Event* event) {
    return event->glyph().category == category && (event->is_fault() || event == lead);
  });
}

void Episode::absorb(const std::vector<const Event*>& more) {
  for (const Event* event : more) {
    const auto place = std::ranges::lower_bound(events, event);
    if (place == events.end() || *place != event) events.insert(place, event);
  }
  lead = *std::ranges::min_element(
      events, {}, [](const Event* event) { return std::pair(!event->is_timed(), lead_rank(*event)); });
  // Heat is a symptom of the cooling, but the cause of whatever the GPU does next.
  const auto* const first_fault =
      *std::ranges::min_element(events, {}, [](const Event* event) { return !event->is_fault(); });
  if (first_fault->is_fault() && first_fault->glyph().category == kGpuThermal &&
      is_of_gpu(lead->glyph().category) && share_a_clock(*first_fault, *lead))
    lead = first_fault;
  glyph = &lead->glyph();
  component = lead->burst->component;
}

std::vector<Episode> find_episodes(const Story& story, std::size_t host) {
  const std::vector<bool> flooding = find_floods(story.events);
  std::vector<Episode> episodes;
  const auto add = [&](const Event& event, bool may_open) {
    Episode* episode = episode_for(event, episodes);
    if (episode == nullptr && may_open) episode = &episodes.emplace_back(Episode{.host = host});
    if (episode != nullptr) episode->absorb({&event});
  };
  for (const Event& event : story.events) {
    if (event.is_fault()) add(event, true);
  }
  for (std::size_t i = 0; i < story.events.size(); ++i) {
    if (flooding[i] || had_consequence(story.events[i], std::span(story.events).subspan(i + 1)))
      add(story.events[i], true);
  }
  for (std::size_t i = 0; i < story.events.size(); ++i) {
    const Glyph& glyph = story.events[i].glyph();
    if (glyph.severity >= Severity::kWarning && glyph.role != Role::kContext && !story.events[i].is_fault() &&
        !flooding[i])
      add(story.events[i], false);
  }
  join_captures(story, episodes);
  join_untimed(episodes);
  return episodes;
}

bool is_of_gpu(Category category) {
  return is_one_of(category, {kGpuOffBus, kGpuMemory, kGpuFirmware, kGpuThermal, kNvlink, kPcie});
}

bool are_related(Category a, Category b) {
  const auto both_in = [&](std::initializer_list<Category> group) {
    return is_one_of(a, group) && is_one_of(b, group);
  };
  if (a == b) return true;
  if (a == kAttestation || b == kAttestation) return false;
  // Heat and bad power break anything, and a panic or a watchdog can follow anything.
  const auto general = {kPower, kCooling, kUnknown};
  return is_one_of(a, general) || is_one_of(b, general) ||
         both_in({kGpuOffBus, kGpuMemory, kGpuFirmware, kGpuThermal, kNvlink, kPcie, kApplication}) ||
         both_in({kCpu, kHostMemory, kPcie}) || both_in({kCpu, kGpuOffBus}) ||
         both_in({kStorage, kFabric, kPcie}) || both_in({kApplication, kHostOom, kGpuOom, kNumerics});
}

}  // namespace backstay
