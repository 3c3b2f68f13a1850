#include "gpu/dcgm_values.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "gpu/helper_loop.h"
#include "gpu/keys.h"
#include "gpu/vendor_library.h"
#include "os/machine.h"

namespace backstay::health::dcgm {
namespace {

constexpr FieldId kBusIdField = 57;

enum class Form : std::uint8_t { kCount, kNumber, kNanoseconds, kText };

struct Row {
  FieldId field;
  gpu::Key key;
  Form form = Form::kCount;
  bool urgent = false;
};

// Only what can show a fault. Of several fields with one name the highest counts, whichever was injected.
constexpr Row kRows[] = {
    {50, gpu::kModel, Form::kText},
    {54, gpu::kUuid, Form::kText},
    {112, gpu::kClockReasons},
    {140, gpu::kMemoryTemperature, Form::kNumber},
    {150, gpu::kTemperature, Form::kNumber},
    {151, gpu::kMaxMemoryTemperature},
    {152, gpu::kMaxTemperature},
    {153, gpu::kTemperatureMargin, Form::kNumber},
    {155, gpu::kPower, Form::kNumber},
    {158, gpu::kSlowdownTemperature},
    {164, gpu::kPowerLimit, Form::kNumber},
    {202, gpu::kPcieReplays},
    {236, gpu::kMaxPcieWidth},
    {238, gpu::kPcieWidth},
    {241, gpu::kSoftThermalSlowdownTime, Form::kNanoseconds},
    {310, gpu::kEccCorrected},
    {311, gpu::kEccUncorrected, Form::kCount, true},
    {313, gpu::kEccUncorrectedEver},
    {319, gpu::kEccUncorrected, Form::kCount, true},
    {346, gpu::kSramWornOut},
    {390, gpu::kRetiredSingleBit},
    {391, gpu::kRetiredDoubleBit},
    {392, gpu::kRetirementPending},
    {393, gpu::kRemappedUncorrectable},
    {394, gpu::kRemappedCorrectable},
    {395, gpu::kRemapFailed, Form::kCount, true},
    {396, gpu::kRemapPending},
    {409, gpu::kNvlinkCrcErrors},
    {419, gpu::kNvlinkCrcErrors},
    {429, gpu::kNvlinkReplays},
    {439, gpu::kNvlinkRecoveries},
    {497, gpu::kNvlinkCrcErrors},
    {498, gpu::kNvlinkRecoveries},
    {499, gpu::kNvlinkReplays},
    {1206, gpu::kNvlinkCrcErrors},
    {1213, gpu::kNvlinkRecoveries},
    {1523, gpu::kRecoveryAction, Form::kCount, true},
};

// For what a GPU without the sensor or the limit gives as 0.
constexpr gpu::Key kNeverZero[] = {gpu::kMemoryTemperature, gpu::kMaxMemoryTemperature,
                                   gpu::kMaxTemperature,    gpu::kSlowdownTemperature,
                                   gpu::kMaxPcieWidth,      gpu::kPcieWidth,
                                   gpu::kPowerLimit};

const Row* row_of(FieldId field) {
  const Row* row = std::ranges::find(kRows, field, &Row::field);
  return row == std::end(kRows) ? nullptr : row;
}

std::string_view words_of(const FieldValue& value) {
  const std::string_view text = value.status == kSuccess && value.type == 's' ? text_of(value.value) : "";
  return text.starts_with("<<<") ? "" : text;
}

// DCGM keeps no error with a sample. Where NVML failed, as for a lost GPU, it stores the plain blank; "not
// supported" and the like are the numbers after that.
bool is_failed_sample(const FieldValue& value) {
  std::int64_t whole = 0;
  std::memcpy(&whole, value.value, sizeof whole);
  return value.status == kSuccess && value.type == 'i' && whole == kBlank64;
}

void take(const Row& row, const FieldValue& value, Reading& reading) {
  if (row.key == gpu::kTemperature && is_failed_sample(value))
    reading.set_error(row.key, "DCGM has no reading: the GPU may be lost, or DCGM paused");
  if (row.form == Form::kText) reading.set(row.key, words_of(value));
  const auto number = number_of(value);
  if (!number || (*number == 0 && std::ranges::count(kNeverZero, row.key) > 0)) return;
  if (row.form == Form::kNumber) {
    reading.set_number(row.key, *number);
  } else if (*number >= 0) {
    const auto count = static_cast<std::uint64_t>(row.form == Form::kNanoseconds ? *number / 1000 : *number);
    reading.set_count(row.key, std::max(count, reading.count(row.key).value_or(0)));
  }
}

}  // namespace

std::vector<FieldId> wanted_fields() {
  std::vector<FieldId> fields{kBusIdField, kXidField};
  for (const Row& row : kRows) fields.push_back(row.field);
  return fields;
}

bool is_urgent(FieldId field) {
  return field == kXidField || (row_of(field) != nullptr && row_of(field)->urgent);
}

std::optional<double> number_of(const FieldValue& value) {
  if (value.status != kSuccess) return std::nullopt;
  if (value.type == 'd') {
    double real = 0;
    std::memcpy(&real, value.value, sizeof real);
    return std::isfinite(real) && real < kBlankDouble ? std::optional(real) : std::nullopt;
  }
  std::int64_t whole = 0;
  std::memcpy(&whole, value.value, sizeof whole);
  // Some fields widen a blank of 32 bits.
  const bool blank = whole >= kBlank64 || (whole >= kBlank32 && whole <= kBlank32 + 15);
  return value.type == 'i' && !blank ? std::optional(static_cast<double>(whole)) : std::nullopt;
}

Reading reading_of(unsigned gpu, std::span<const FieldValue> values, const std::string& last_id) {
  Reading reading{std::string(gpu::kDcgmKind), last_id, wall_clock()};
  std::string_view bus_id;
  for (const FieldValue& value : values) {
    if (value.status == kGpuIsLost) reading.set_flag(gpu::kLost, true);
    if (value.field == kBusIdField) bus_id = words_of(value);
    if (const Row* row = row_of(value.field)) take(*row, value, reading);
  }
  if (!bus_id.empty() || last_id.empty()) reading.id = gpu_id(bus_id, reading.text(gpu::kUuid), gpu);
  return reading.set_count(gpu::kIndex, gpu);
}

}  // namespace backstay::health::dcgm
