#include "chaos/dcgm_fields.h"

#include "gpu/keys.h"
#include "health/xid_policy.h"

namespace backstay::chaos::dcgm {
namespace {

namespace key = health::gpu;
using enum Field::Change;

constexpr std::uint64_t kPowerBrakeBit = 128;

Field ecc_field(const Fault& fault) {
  if (fault.flag("corrected"))
    return {310, key::kEccCorrected, "count of corrected ECC errors", kAdd, fault.count("errors")};
  return {311, key::kEccUncorrected, "count of uncorrected ECC errors", kAdd, fault.count("errors")};
}

Field nvlink_field(const Fault& fault) {
  const auto id = static_cast<unsigned>(fault.count("field"));
  const std::uint64_t errors = fault.count("errors");
  if (id == 429 || id == 499) return {id, key::kNvlinkReplays, "count of NVLink replays", kAdd, errors};
  if (id == 439 || id == 498 || id == 1213)
    return {id, key::kNvlinkRecoveries, "count of NVLink recoveries", kAdd, errors};
  return {id, key::kNvlinkCrcErrors, "count of NVLink CRC errors", kAdd, errors};
}

std::vector<Field> power_fields(const Fault& fault) {
  std::vector<Field> fields{{155, key::kPower, "power in watts", kSet, fault.count("watts")}};
  if (fault.flag("brake"))
    fields.push_back({112, key::kClockReasons, "mask of reasons to slow down", kSetBits, kPowerBrakeBit});
  return fields;
}

}  // namespace

std::vector<Field> fields_of(const Fault& fault) {
  if (fault.kind == "dcgm.xid") return {{kXidField, key::kXid, "last Xid", kSet, fault.count("xid")}};
  if (fault.kind == "dcgm.ecc") return {ecc_field(fault)};
  if (fault.kind == "dcgm.nvlink") return {nvlink_field(fault)};
  if (fault.kind == "dcgm.power") return power_fields(fault);
  return {{150, key::kTemperature, "temperature in Celsius", kSet, fault.count("celsius")}};
}

Result<std::vector<std::string>> glyphs_of(const Fault& fault) {
  using Names = std::vector<std::string>;
  if (fault.kind == "dcgm.ecc") return Names{fault.flag("corrected") ? "gpu.mem.ce" : "gpu.mem.ue"};
  if (fault.kind == "dcgm.nvlink") return Names{"nvlink.many_errors"};
  if (fault.kind == "dcgm.power") return Names{"gpu.power_brake"};
  if (fault.kind == "dcgm.thermal") return Names{"gpu.hot", "gpu.thermal"};
  return Catalog::load().map(
      [&](const Catalog& catalog) { return Names{health::judge_xid(catalog, fault.count("xid")).glyph}; });
}

}  // namespace backstay::chaos::dcgm
