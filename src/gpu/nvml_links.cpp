#include <algorithm>
#include <optional>

#include "base/text.h"
#include "gpu/nvml_values.h"

namespace backstay::health::nvml {
namespace {

// Each generation counts in other fields. The first that answers is taken.
struct LinkCounter {
  gpu::Key key;
  Field each_link;
  Field all_links;                // up to Ampere
  std::optional<Field> nvlink_5;  // of each link, from Blackwell on
};

constexpr LinkCounter kCounters[] = {
    {gpu::kNvlinkCrcErrors, kFieldLinkCrc, kFieldAllLinksCrc, kFieldLinkReceiveErrors},
    {gpu::kNvlinkReplays, kFieldLinkReplays, kFieldAllLinksReplays, std::nullopt},
    {gpu::kNvlinkRecoveries, kFieldLinkRecoveries, kFieldAllLinksRecoveries, kFieldLinkRecoveryEvents}};

std::vector<FieldValue> of_links(Query& query, Field field, unsigned links) {
  std::vector<FieldValue> fields;
  fields.reserve(links);
  for (unsigned link = 0; link < links; ++link) fields.push_back({.field = field, .scope = link});
  query.fetch(fields);
  return fields;
}

bool read_sum(Query& query, gpu::Key key, Field field, unsigned links) {
  std::optional<std::uint64_t> sum;
  int failure = kSuccess;
  for (const FieldValue& link : of_links(query, field, links)) {
    if (link.status == kSuccess)
      sum = sum.value_or(0) + value_of(link);
    else if (!is_absent(link.status))
      failure = link.status;
  }
  // A sum that lacked one link would seem to leap at the next reading.
  if (query.gave(key, failure) && sum) query.reading().set_count(key, *sum);
  return sum || failure != kSuccess;
}

// Returns whether any link is up.
bool read_states(Query& query, unsigned links) {
  std::vector<std::string> down;
  unsigned present = 0;
  // The field is asked first because it tells a link that sleeps from one that is down.
  for (const FieldValue& link : of_links(query, kFieldLinkState, links)) {
    auto state = static_cast<unsigned>(value_of(link));
    const int status = is_absent(link.status) ? query.call(kGetLinkState, link.scope, &state) : link.status;
    if (!is_absent(status)) ++present;
    if (query.gave(gpu::kNvlinksDown, status) && (state == kLinkInactive || state == kLinkWithoutTraffic))
      down.push_back(std::to_string(link.scope));
  }
  if (present > 0 && !query.reading().has(gpu::kLost))
    query.reading().set_count(gpu::kNvlinks, present).set(gpu::kNvlinksDown, join(down, ","));
  return present > down.size();
}

}  // namespace

std::string fabric_faults(std::uint64_t health_mask) {
  constexpr std::pair<unsigned, const char*> kFaults[] = {{kShiftDegradedBandwidth, "bandwidth degraded"},
                                                          {kShiftRouteRecovery, "route recovery in progress"},
                                                          {kShiftRouteUnhealthy, "route unhealthy"},
                                                          {kShiftAccessTimeout, "access timeout recovery"}};
  std::vector<std::string> faults;
  for (const auto& [shift, words] : kFaults) {
    if ((health_mask >> shift & 3) == 1) faults.emplace_back(words);
  }
  if ((health_mask >> kShiftConfiguration & 15) > 1) faults.emplace_back("incorrect configuration");
  return join(faults, ", ");
}

void read_nvlinks(Query& query) {
  // MIG switches the links off.
  if (query.reading().flag(gpu::kMig) == true) return;
  FieldValue count{.field = kFieldLinkCount};
  query.fetch({&count, 1});
  if (!query.gave(gpu::kNvlinks, count.status)) return;
  const auto links = static_cast<unsigned>(std::min<std::uint64_t>(value_of(count), kMostLinks));
  if (!read_states(query, links)) return;
  for (const LinkCounter& counter : kCounters) {
    if (read_sum(query, counter.key, counter.each_link, links)) continue;
    if (counter.nvlink_5 && read_sum(query, counter.key, *counter.nvlink_5, links)) continue;
    read_sum(query, counter.key, counter.all_links, 1);
  }
}

void read_fabric(Query& query) {
  FabricV2 fabric{};
  int status = query.call(kGetFabricV2, &fabric);
  if (is_too_new(status)) {
    FabricV1 old{};
    status = query.call(kGetFabricV1, &old);
    fabric = {.status = old.status, .state = old.state};
  }
  if (!query.gave(gpu::kFabricState, status) || fabric.state == 0) return;
  // The rest means nothing until the GPU has tried to register, and a GPU on no fabric ends as "not
  // supported".
  if (fabric.state == kFabricComplete && fabric.status == kNotSupported) return;
  query.reading().set_count(gpu::kFabricState, fabric.state);
  if (fabric.state != kFabricComplete) return;
  if (fabric.status != kSuccess) query.reading().set(gpu::kFabricError, describe(fabric.status));
  query.reading().set(gpu::kFabricFault, fabric_faults(fabric.health_mask));
}

}  // namespace backstay::health::nvml
