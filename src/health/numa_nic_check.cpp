#include <algorithm>

#include "base/text.h"
#include "health/nccl_settings.h"
#include "health/numa_checks.h"
#include "health/numa_keys.h"
#include "health/numa_placed.h"
#include "logs/flight_ranks.h"

namespace backstay::health::numa {
namespace {

bool nccl_takes(std::string_view list, const Reading& nic) {
  return std::ranges::any_of(expand_ranks(nic.text(kActivePorts)),
                             [&](std::uint32_t port) { return nccl::selects_port(list, nic.id, port); });
}

// Those that it has open and that NCCL may take; failing that, either.
std::vector<const Reading*> nics_used(const Reading& process, const std::vector<const Reading*>& active) {
  const auto open_names = split(process.text(kOpenNics), ',');
  std::vector<const Reading*> open;
  std::vector<const Reading*> chosen;
  for (const Reading* nic : active) {
    const bool is_open = std::ranges::count(open_names, nic->id) > 0;
    if (is_open) open.push_back(nic);
    if (process.has(kNcclHca) && (is_open || !process.has(kOpenNics)) &&
        nccl_takes(process.text(kNcclHca), *nic))
      chosen.push_back(nic);
  }
  return chosen.empty() ? open : chosen;
}

std::string names_of(const std::vector<const Reading*>& nics) {
  std::vector<std::string> names;
  names.reserve(nics.size());
  for (const Reading* nic : nics) names.push_back(nic->id);
  return join(names, ",");
}

Finding nic_of(const Placed& one) {
  auto nics = one.evidence.readings.all(kNicKind);
  std::erase_if(nics, [](const Reading* nic) { return !nic->has(kActivePorts); });
  const auto used = nics_used(one.process, nics);
  if (used.empty()) return skipped("is not seen to use an RDMA device");
  const auto is_near = [&](const Reading* nic) { return one.sockets.of_device(nic) == one.home; };
  const auto is_placed = [&](const Reading* nic) { return one.sockets.of_device(nic).has_value(); };
  // A management or storage NIC is no better choice.
  std::erase_if(nics, [&](const Reading* nic) {
    return !is_near(nic) || std::ranges::none_of(used, [&](const Reading* own) {
      return own->text(kFabric) == nic->text(kFabric);
    });
  });
  Finding found = healthy("uses an RDMA device on its GPU's socket");
  if (std::ranges::none_of(used, is_near)) {
    if (!std::ranges::all_of(used, is_placed))
      return skipped("uses an RDMA device whose socket is not known");
    found = nics.empty() ? healthy("has no like RDMA device on its GPU's socket to choose")
                         : far("numa.far_nic", "uses only RDMA devices on another socket than its GPU's",
                               fmt::format("Let it use {}: add that to NCCL_IB_HCA, or to the devices of its "
                                           "container. NCCL then picks the nearest.",
                                           names_of(nics)));
  }
  found.reading = names_of(used);
  if (!nics.empty()) found.limit = "one of " + names_of(nics);
  return found;
}

}  // namespace

Findings judge_nic(const Case& evidence) { return judge_each_gpu(evidence, nic_of); }

}  // namespace backstay::health::numa
