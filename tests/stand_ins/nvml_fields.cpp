// The stand-in for NVML: fields and NVLinks.
#include <chrono>
#include <span>

#include "nvml_state.h"

namespace stand_in {
namespace {

struct Source {
  Field field;
  const char* name;
  ValueType type = kWide;
  double scale = 1;
  int generations = 0b111000;  // of NVLink, a bit for each
};

constexpr Source kSources[] = {
    {kFieldEccEnabled, "ecc_enabled", kUnsigned},
    {kFieldEccCorrected, "ecc_corrected"},
    {kFieldEccUncorrected, "ecc_uncorrected"},
    {kFieldEccUncorrectedEver, "ecc_uncorrected_lifetime"},
    {kFieldRetiredSingleBit, "retired_single_bit", kUnsigned},
    {kFieldRetiredDoubleBit, "retired_double_bit", kUnsigned},
    {kFieldRetirementPending, "retirement_pending", kUnsigned},
    {kFieldMemoryTemperature, "memory_temperature_c", kUnsigned},
    {kFieldLinkCount, "nvlinks", kUnsigned},
    {kFieldPcieReplays, "pcie_replays", kUnsigned},
    {kFieldRemappedCorrectable, "remapped_correctable", kUnsigned},
    {kFieldRemappedUncorrectable, "remapped_uncorrectable", kUnsigned},
    {kFieldRemapPending, "remap_pending", kUnsigned},
    {kFieldRemapFailed, "remap_failed", kUnsigned},
    {kFieldSlowdownMargin, "slowdown_margin_c", kSigned},
    {kFieldResetRequired, "reset_required", kUnsigned},
    {kFieldRecoveryAction, "recovery_action", kUnsigned},
    {kFieldSoftThermalNs, "soft_thermal_slowdown_us", kWide, 1000},
    {kFieldThermalNs, "thermal_slowdown_us", kWide, 1000},
    {kFieldPowerBrakeNs, "power_brake_us", kWide, 1000},
    {kFieldAllLinksCrc, "nvlink_crc_errors", kWide, 1, 1 << 3},
    {kFieldAllLinksReplays, "nvlink_replays", kWide, 1, 1 << 3},
    {kFieldAllLinksRecoveries, "nvlink_recoveries", kWide, 1, 1 << 3},
    {kFieldLinkCrc, "nvlink_crc_errors", kWide, 1, 1 << 4},
    {kFieldLinkReplays, "nvlink_replays", kWide, 1, 1 << 4},
    {kFieldLinkRecoveries, "nvlink_recoveries", kWide, 1, 1 << 4},
    {kFieldLinkReceiveErrors, "nvlink_crc_errors", kWide, 1, 1 << 5},
    {kFieldLinkRecoveryEvents, "nvlink_recoveries", kWide, 1, 1 << 5},
};

bool is_listed(int gpu, const char* name, unsigned link) { return lists(gpu, name, std::to_string(link)); }

Wide bytes_moved(int gpu, const char* rate) {
  static const auto start = std::chrono::steady_clock::now();
  const std::chrono::duration<double> passed = std::chrono::steady_clock::now() - start;
  const Wide bytes = (1ULL << 40) + static_cast<Wide>(passed.count() * number(gpu, rate));
  return number(gpu, "pcie_counter_bits") == 32 ? bytes & 0xffffffff : bytes;
}

int fill(Device device, int generation, FieldValue& field) {
  const int gpu = gpu_of(device);
  field.type = kWide;
  if (field.field == kFieldLinkState) {
    field.bits = is_listed(gpu, "nvlinks_down", field.scope)
                     ? 0
                     : 1 + Wide{is_listed(gpu, "nvlinks_asleep", field.scope)};
    if (is_listed(gpu, "nvlinks_without_traffic", field.scope)) field.bits = kLinkWithoutTraffic;
    return generation > 3 ? kSuccess : kInvalidArgument;
  }
  if (field.field == kFieldPcieSentBytes || field.field == kFieldPcieReceivedBytes) {
    field.bits =
        bytes_moved(gpu, field.field == kFieldPcieSentBytes ? "pcie_tx_bytes_per_s" : "pcie_rx_bytes_per_s");
    return kSuccess;
  }
  for (const Source& source : kSources) {
    if (source.field != field.field || (source.generations >> generation & 1) == 0) continue;
    field.type = source.type;
    field.bits = field.scope == 0 ? static_cast<long long>(number(gpu, source.name) * source.scale) : 0;
    // The rest of the union is not ours to read.
    if (source.type == kUnsigned) field.bits |= 0xdeadULL << 32;
    return field.scope == 0 ? status_of(device, source.name) : kSuccess;
  }
  return kNotSupported;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int nvmlDeviceGetFieldValues(Device device, int count, FieldValue* fields) {
  const int status = enter(__func__, device);
  if (status == kFunctionNotFound) return status;
  const auto generation = static_cast<int>(number(gpu_of(device), "nvlink_generation"));
  for (FieldValue& field : std::span(fields, count))
    field.status = status != kSuccess ? status : fill(device, generation, field);
  return kSuccess;
}

int nvmlDeviceGetNvLinkState(Device device, unsigned link, unsigned* out) {
  *out = is_listed(gpu_of(device), "nvlinks_down", link) ? 0 : 1;
  return enter(__func__, device);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace stand_in
