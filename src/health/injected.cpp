#include "health/injected.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "health/baselines.h"

namespace backstay::health {
namespace {

constexpr std::array<std::string_view, 3> kChecksOfEvents{"kernel.", "gpu.xid", "ib.outage"};
constexpr std::array<std::string_view, 7> kChecksOfRates{
    "gpu.ecc_rate",          "gpu.pcie_replays", "gpu.nvlink_errors", "host.pcie_corrected",
    "host.memory_corrected", "ib.errors",        "ib.pause"};

std::vector<std::string> names_on_lines(std::string_view text) {
  if (text.empty()) return {};
  const auto lines = split(text, '\n');
  return {lines.begin(), lines.end()};
}

std::string latched_id(const Finding& fault) { return fmt::format("{}|{}", fault.name, fault.component); }

// A slow sensor's reading may be a minute old.
Time time_of_look(const Readings& readings, const Finding& fault) {
  const auto found = std::ranges::find(readings.now, fault.component, &Reading::id);
  return readings.live && found != readings.now.end() ? found->time : readings.time;
}

// A rise came at some time since its baseline. Where that is old, a drill must not excuse days of errors.
Time start_of_rise(const Case& evidence, const Finding& fault, Time now) {
  const auto& before = evidence.readings.before;
  auto baseline = std::ranges::find(before, fault.component, &Reading::id);
  if (baseline == before.end()) baseline = before.begin();
  if (baseline == before.end()) return now;
  return std::min(now, std::max(baseline->time, now - 2 * evidence.config.time(kRateWindow)));
}

}  // namespace

Reading reading_of_marker(const InjectionMarker& marker, Time now) {
  Reading reading{.kind = std::string(kInjectionKind), .id = marker.id, .time = now};
  reading.set("fault", marker.kind).set_time("start", marker.start).set_time("end", marker.end);
  reading.set("components", join(marker.components, "\n")).set("glyphs", join(marker.glyphs, "\n"));
  return reading;
}

Reading reading_of_latched(const Finding& fault, Time now) {
  Reading reading{.kind = std::string(kLatchedKind), .id = latched_id(fault), .time = now};
  reading.set("glyph", fault.glyph).set("reading", fault.reading).set_flag("injected", fault.injected);
  return reading;
}

const std::vector<std::string>& latching_checks() {
  static const std::vector<std::string> names{
      "gpu.ecc",          "gpu.row_remap",      "gpu.retired_pages",     "gpu.recovery",
      "host.pcie_errors", "host.memory_errors", "host.memory_corrupted", "ib.counters"};
  return names;
}

Injections::Injections(const Readings& readings) {
  for (const Reading* reading : readings.all(kInjectionKind)) {
    const auto start = reading->when("start");
    const auto end = reading->when("end");
    if (!start || !end) continue;
    markers_.push_back({.start = *start,
                        .end = *end,
                        .components = names_on_lines(reading->text("components")),
                        .glyphs = names_on_lines(reading->text("glyphs"))});
  }
}

bool Injections::explain(const Finding& finding, Time from, Time until) const {
  return std::ranges::any_of(markers_, [&](const InjectionMarker& marker) {
    return marker.overlaps(from, until) &&
           (marker.names(finding.component, finding.glyph) || marker.names(finding.component, finding.name));
  });
}

std::optional<Time> end_of_drill_that_probes_feel(const Readings& readings) {
  constexpr std::array<std::string_view, 6> kFelt{"traffic.",  "rdma.flap", "rdma.nic-loss",
                                                  "gpu-burn.", "numa.load", "numa.pressure"};
  std::optional<Time> latest;
  for (const Reading* marker : readings.all(kInjectionKind)) {
    const auto is_kind = [&](std::string_view start) { return marker->text("fault").starts_with(start); };
    if (std::ranges::any_of(kFelt, is_kind)) latest = std::max(latest, marker->when("end"));
  }
  return latest;
}

void mark_if_injected(const Case& evidence, Finding& fault) {
  const auto starts_name = [&](std::string_view start) { return fault.name.starts_with(start); };
  if (fault.injected || std::ranges::any_of(kChecksOfEvents, starts_name)) return;
  const Readings& readings = evidence.readings;
  const Time now = time_of_look(readings, fault);
  const bool rises = std::ranges::count(kChecksOfRates, fault.name) > 0 ||
                     std::ranges::count(latching_checks(), fault.name) > 0;
  Time from = rises ? start_of_rise(evidence, fault, now) : now;
  if (const Reading* known = readings.find(kLatchedKind, latched_id(fault))) {
    if (known->flag("injected") != true) return;
    fault.injected = known->text("glyph") == fault.glyph && known->text("reading") == fault.reading;
    from = std::max(from, known->time);
  }
  fault.injected = fault.injected || Injections(readings).explain(fault, from, now);
}

}  // namespace backstay::health
