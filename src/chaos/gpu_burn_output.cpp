#include "chaos/gpu_burn_output.h"

#include <algorithm>

#include "base/text.h"
#include "health/active_keys.h"
#include "records/readings_json.h"

namespace backstay::chaos::gpu_burn {
namespace {

void take_reading(const health::Reading& reading, Progress& progress) {
  namespace key = health::active;
  progress.amount = std::max(progress.amount, reading.count(key::kAmount).value_or(0));
  if (reading.has(key::kChecked)) progress.detail = reading.text(key::kChecked);
  if (reading.has(key::kMessage))
    progress.detail = fmt::format("It stopped: {}.", reading.text(key::kMessage));
  if (const auto wrong = reading.count(key::kWrong))
    progress.fault = fmt::format("{}: {}", counted(*wrong, "wrong value"), reading.text(key::kFirstWrong));
  if (reading.text(key::kState) == key::kFaulted) progress.fault = reading.text(key::kMessage);
}

std::uint64_t count_after(std::string_view line, std::string_view label) {
  const std::size_t at = line.find(label);
  if (at == std::string_view::npos) return 0;
  const std::string_view rest = line.substr(at + label.size());
  return parse_u64(rest.substr(0, rest.find(' '))).value_or(0);
}

// "12.5%  proc'd: 840 (48211 Gflop/s)   errors: 3  (WARNING!)  temps: 61 C", and at its end "GPU 0: FAULTY".
// It starts its count of errors anew at each tenth of its time.
void take_gpu_burn_line(std::string_view line, Progress& progress) {
  progress.amount = std::max(progress.amount, count_after(line, "proc'd: "));
  if (const auto errors = count_after(line, " errors: "); errors > 0)
    progress.fault = fmt::format("gpu_burn counted {}", counted(errors, "wrong value"));
  if (progress.fault.empty() && trim(line).starts_with("GPU ") && trim(line).ends_with(": FAULTY"))
    progress.fault = "gpu_burn calls it FAULTY";
}

}  // namespace

Progress progress_in(std::string_view output) {
  Progress progress;
  const std::string lines = replace_all(output, "\r", "\n");
  for (const std::string_view line : split(lines, '\n')) {
    if (!line.starts_with('[')) {
      take_gpu_burn_line(line, progress);
    } else if (const auto readings = health::parse_readings_line(line)) {
      for (const health::Reading& reading : *readings) take_reading(reading, progress);
    }
  }
  return progress;
}

}  // namespace backstay::chaos::gpu_burn
