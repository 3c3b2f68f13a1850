#include "health/marker_reader.h"

#include <algorithm>

#include "health/baselines.h"
#include "health/injected.h"
#include "health/judge.h"

namespace backstay::health {

MarkerReader::MarkerReader(const SensorSetup& setup) : setup_(setup) {
  const auto add = [&](std::string state_folder) {
    if (state_folder.empty()) return;
    state_folder += kMarkersFolder;
    if (std::ranges::count(folders_, state_folder, &Folder::path) == 0) folders_.push_back({state_folder});
  };
  if (setup.inputs.live) add(chaos_state_folder());
  if (setup.inputs.files) add(setup.inputs.files->locate(kRootsChaosFolder));
}

void MarkerReader::add_to(Readings& readings, const Readings& last) {
  // Nothing is judged that is from before the boot, or from before a repair.
  Time oldest = readings.since.value_or(Time());
  if (readings.uptime) oldest = std::max(oldest, readings.time - *readings.uptime);
  const Time lately = readings.time - 2 * setup_.config.time(kRateWindow);
  bool is_recent = false;
  for (Folder& folder : folders_) {
    refresh(folder, readings.time);
    for (const InjectionMarker& marker : folder.markers) {
      if (!marker.overlaps(oldest, readings.time) || readings.find(kInjectionKind, marker.id) != nullptr)
        continue;
      readings.now.push_back(reading_of_marker(marker, readings.time));
      is_recent = is_recent || marker.overlaps(std::min(lately, last.time), readings.time);
    }
  }
  const auto is_injected = [](const Reading& reading) {
    return reading.kind == kLatchedKind && reading.flag("injected") == true;
  };
  if (is_recent || std::ranges::any_of(last.now, is_injected)) carry_latched(last, readings);
}

void MarkerReader::refresh(Folder& folder, Time now) {
  const FileVersion version = version_of_file(folder.path);
  if (version == folder.version) return;
  folder.markers = read_injection_markers(folder.path);
  // A folder's time is coarse, and might not show a second change that follows at once.
  const bool is_settled = now.time_since_epoch() - std::chrono::nanoseconds(version.changed_ns) > kGlance * 8;
  folder.version = is_settled ? version : FileVersion{.size_bytes = -1};
}

// In the readings, so that the next check has it, and a replay agrees.
void MarkerReader::carry_latched(const Readings& last, Readings& readings) const {
  if (last.boot_id != readings.boot_id || last.now.empty()) return;
  const std::vector<std::string>& checks = latching_checks();
  for (const Finding& finding : judge({last, setup_.config, setup_.catalog}, {.only = checks}).checks) {
    if (is_fault(finding.status) && std::ranges::count(checks, finding.name) > 0)
      readings.now.push_back(reading_of_latched(finding, last.time));
  }
}

}  // namespace backstay::health
