#include "fuzz/fault_history.h"

#include <algorithm>
#include <cmath>

#include "formats/json.h"
#include "fuzz/parts.h"
#include "planning/history_fit.h"
#include "planning/history_statistics.h"

namespace backstay {
namespace {

void require_sound_history(const FaultHistory& history) {
  require(std::ranges::is_sorted(history.faults, {}, &FaultHistory::Fault::start), "faults are by start");
  for (const auto& fault : history.faults) {
    require(fault.node < history.names.size(), "a fault's node has a name");
    require(history.start <= fault.start && fault.start <= history.end, "a fault starts within the history");
    require(fault.end.value_or(fault.start) >= fault.start, "no fault ends before it starts");
  }
}

void require_sound_fit(planning::FailureProcess process, std::size_t nodes) {
  require(process.node_mtbf_seconds > 0 && std::isfinite(process.mean_repair_seconds), "a fit has a scale");
  process.node_mtbf_seconds = 86400.0 * static_cast<double>(nodes);
  planning::FaultGenerator generator(process, nodes, 1);
  double last = 0;
  for (int i = 0; i < 50; ++i) {
    const auto fault = generator.next();
    require(fault.time_seconds >= last && fault.repair_seconds >= 0 && fault.node < nodes,
            "its faults are sound");
    last = fault.time_seconds;
  }
}

}  // namespace

void fuzz_fault_history(std::string_view bytes) {
  const auto history = parse_fault_history(bytes, "faults");
  if (!history) return;
  require_sound_history(*history);
  const std::size_t nodes = history->names.size() + 1;
  const auto statistics = planning::history_statistics(*history, nodes);
  require(statistics.has_value(), "a history that was read has statistics");
  JsonWriter json;
  write_json(json, *statistics);
  require(parse_json(json.finish()).has_value(), "they are JSON");
  require_sound_fit(planning::fit_process(*history, nodes), nodes);
}

}  // namespace backstay
