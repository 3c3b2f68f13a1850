#include "chaos/gpu_heat.h"

#include <algorithm>

#include "chaos/gpu_reader.h"
#include "gpu/keys.h"

namespace backstay::chaos {
namespace {

Result<double> safety_reading(const health::Reading& gpu, std::string_view key, std::string_view what) {
  if (gpu.flag(health::gpu::kLost) == true) return fail("GPU {} is lost", gpu.id);
  if (const auto number = gpu.number(key)) return *number;
  const std::string_view why = gpu.error(key);
  return fail("cannot read the {} of GPU {}: {}", what, gpu.id, why.empty() ? "it does not give it" : why);
}

}  // namespace

Result<GpuHeat> read_gpu_heat() {
  // Leaves time to end a helper that hangs.
  const auto readings = read_nvml(std::chrono::milliseconds(4500));
  if (!readings) return fail(readings.error());
  const auto gpus = of_kind(*readings, health::gpu::kKind);
  if (gpus.empty()) return fail("NVML lists no GPU");
  GpuHeat greatest;
  for (const health::Reading* gpu : gpus) {
    const auto celsius = safety_reading(*gpu, health::gpu::kTemperature, "temperature");
    if (!celsius) return fail(celsius.error());
    const auto watts = safety_reading(*gpu, health::gpu::kPower, "power");
    if (!watts) return fail(watts.error());
    greatest = {std::max(greatest.celsius, *celsius), std::max(greatest.watts, *watts)};
  }
  return greatest;
}

}  // namespace backstay::chaos
