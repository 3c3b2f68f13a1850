#include "cli/plan_history.h"

#include "base/text.h"
#include "cli/controller_access.h"

namespace backstay {
namespace {

// In fewer, a usual fleet has no fault either.
constexpr double kLeastNodeDays = 240;

Result<FaultHistory> read_or_fetch(const Arguments& arguments) {
  if (arguments.has("--history")) return read_fault_history(arguments.one("--history"));
  auto client = fleet::ControllerClient::to(controller_access(arguments));
  if (!client) return fail(client.error());
  return fetch_fault_history(*client);
}

}  // namespace

Result<planning::KnownHistory> named_history(const Arguments& arguments) {
  const auto given = arguments.number("--history-nodes", 0, 1, kMostPlanNodes);
  if (!given) return fail(given.error());
  auto history = read_or_fetch(arguments);
  if (!history) return fail(history.error());
  const std::string name = arguments.one("--history", arguments.one("--controller"));
  if (*given == 0 && !history->nodes) {
    return fail(
        "{}: give the size of its fleet with --history-nodes, since it leaves out nodes that never failed",
        name);
  }
  auto statistics = planning::history_statistics(*history, *given > 0 ? *given : *history->nodes);
  if (!statistics) return fail("{}: {}", name, statistics.error().message);
  if (statistics->faults == 0 && statistics->days * static_cast<double>(statistics->nodes) < kLeastNodeDays) {
    return fail("{}: {} with no fault for {} is too short a history to give a rate; use --node-mtbf for now",
                name, counted(statistics->nodes, "node"),
                format_duration(statistics->end - statistics->start));
  }
  const bool own_repairs = statistics->repairs && !arguments.has("--repair");
  return planning::KnownHistory{std::move(*history), std::move(*statistics), own_repairs};
}

}  // namespace backstay
