#include "health/check_once.h"

#include <algorithm>

#include "health/marker_reader.h"
#include "health/station.h"
#include "os/durable_file.h"
#include "os/interrupt.h"

namespace backstay::health {
namespace {

// Whatever is judged, a load must know which GPUs are in use and which ports there are.
std::vector<SensorSpec> needed_by(const CheckRequest& request) {
  const Selection wanted = request.selection.without(request.setup.config.skip);
  return request.active ? sensors_for(wanted, {"nvml", "gpu_bus", "ports"}) : sensors_for(wanted);
}

Result<Readings> read_now(Station& station) {
  return station.read_all().map([&] { return station.readings(); });
}

// Reads again after the load or the pause, which gives rates, and shows what the load brought out.
Result<Readings> read_again(Station& station, const CheckRequest& request, Readings first) {
  std::vector<Reading> loaded;
  if (request.active) {
    auto active = run_active_checks(*request.active, station.setup(), first);
    if (!active) return fail(active.error());
    loaded = std::move(*active);
  }
  if (request.interval) pause_for(*request.interval);
  auto second = read_now(station);
  if (!second) return second;
  if (second->before.empty()) second->before = std::move(first.now);
  std::ranges::move(loaded, back_inserter(second->now));
  return second;
}

// What a capture holds must not pass for this machine's past, nor may --since erase that past for other runs.
std::string state_path(const CheckRequest& request) {
  const Inputs& inputs = request.setup.inputs;
  const bool has_capture = !inputs.kernel_log.empty() || (inputs.files && inputs.files->is_copy()) ||
                           !inputs.nvidia_smi.empty() || !inputs.dcgm_exporter.empty();
  const std::string_view source = has_capture ? "-mixed" : "";
  return fmt::format("{}/check{}{}.json", request.state_folder, inputs.live ? source : "-capture",
                     request.since ? "-since" : "");
}

}  // namespace

Result<Readings> read_node(CheckRequest request) {
  const bool remembers = !request.state_folder.empty();
  const std::string path = state_path(request);
  if (remembers) {
    request.setup.remembered = load_state(path, request.warn).last;
    request.since = std::max(request.since, cleared_at(request.state_folder));
  }
  const auto sensors = needed_by(request);
  Station station(request.setup, sensors, {.time_limit = request.time_limit, .since = request.since});
  auto readings = read_now(station);
  if (readings && (request.active || request.interval))
    readings = read_again(station, request, std::move(*readings));
  if (readings) MarkerReader(request.setup).add_to(*readings, request.setup.remembered);
  if (!readings || !remembers) return readings;

  // Loaded anew, since a check of other subjects may have saved meanwhile.
  State state = load_state(path, [](std::string_view /*told above*/) {});
  const Readings saved_before = state.last;
  state.update(std::move(*readings), request.setup.config.time(kRateWindow));
  Readings judged = state.last;
  if (sensors.size() < sensors_for({}).size() || !judged.all(kStuckKind).empty())
    state.keep_unread(saved_before);
  if (const auto saved = write_durably(path, state_json(state)); !saved)
    request.warn(saved.error().message + "; the next check will have no rates");
  return judged;
}

}  // namespace backstay::health
