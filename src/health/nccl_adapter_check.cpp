#include <algorithm>

#include "base/text.h"
#include "health/ib_keys.h"
#include "health/ib_roles.h"
#include "health/nccl_checks.h"

namespace backstay::health::nccl {
namespace {

constexpr std::string_view kAdapters = "NCCL_IB_HCA";

std::string advice(const std::vector<ib::Port>& ports) {
  std::vector<std::string> names;
  for (const ib::Port& port : ports) {
    if (port.role == ib::Role::kCompute)
      names.push_back(fmt::format("{}:{}", port.reading->text(ib::kDevice), port.reading->text(ib::kNumber)));
  }
  return names.empty() ? "Remove it, or load the adapters' driver."
                       : fmt::format("Set {}=={}.", kAdapters, join(names, ","));
}

}  // namespace

Findings judge_adapters(const Case& evidence) {
  auto all = all_settings(evidence);
  std::erase_if(all, [](const Settings& settings) {
    return !settings.has(kAdapters) || settings.integer("NCCL_IB_DISABLE").value_or(0) != 0;
  });
  if (all.empty()) return {{.status = Status::kSkipped, .detail = "NCCL_IB_HCA is not in use"}};
  if (evidence.readings.all(ib::kSourceKind).empty())
    return {{.status = Status::kSkipped, .detail = "no ports were read"}};
  const auto ports = ib::ports_of(evidence);
  Faults faults("nccl.bad_value");
  std::size_t selected = 0;
  for (const Settings& settings : all) {
    const auto list = settings.text(kAdapters);
    selected = static_cast<std::size_t>(std::ranges::count_if(ports, [&](const ib::Port& port) {
      return selects_port(list, port.reading->text(ib::kDevice), port.reading->count(ib::kNumber));
    }));
    if (selected > 0) continue;
    faults.add(settings, kAdapters,
               fmt::format("{}={} selects no port of this node, so NCCL falls back to TCP", kAdapters, list),
               advice(ports));
  }
  return std::move(faults).or_healthy(all,
                                      fmt::format("{} selects {}", kAdapters, counted(selected, "port")));
}

}  // namespace backstay::health::nccl
