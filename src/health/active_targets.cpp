#include "health/active_targets.h"

#include <algorithm>
#include <set>

#include "base/pci.h"
#include "base/text.h"
#include "gpu/keys.h"
#include "health/active_keys.h"
#include "os/cores.h"

namespace backstay::health::active {
namespace {

// An idle GPU shows up to about 1 GiB as used, which the driver has reserved.
constexpr std::uint64_t kMostIdleBytes = std::uint64_t{2} << 30;
constexpr double kMostIdlePercent = 10;

bool is_called(const Reading& gpu, std::string_view name) {
  if (name == gpu.text(gpu::kIndex) || equal_ignoring_case(name, gpu.text(gpu::kUuid))) return true;
  const auto wanted = parse_pci_address(name);
  const auto address = parse_pci_address(gpu.id);
  return wanted && address && same_device(*wanted, *address);
}

std::pair<Key, std::string> obstacle_to(const Reading& gpu, const Readings& passive, bool fresh) {
  if (const auto use = use_of(gpu, passive); !use.empty()) return {kRefused, "it is in use: " + use};
  if (gpu.flag(gpu::kLost) == true || !gpu.has(gpu::kUuid)) return {kNotRun, "the driver cannot reach it"};
  if (!fresh) return {kRefused, "a capture cannot tell whether it is in use now"};
  if (gpu.flag(gpu::kMig) == true) return {kNotRun, "it is in MIG mode, and only whole GPUs are tested"};
  if (gpu.has(gpu::kProcesses)) return {};
  const auto why = gpu.error(gpu::kProcesses);
  return {kRefused,
          fmt::format("it may be in use: its processes cannot be listed{}{}", why.empty() ? "" : ": ", why)};
}

Target target_of(const Reading& gpu, const Readings& passive, bool fresh) {
  const auto down = gpu.has(gpu::kNvlinksDown) ? split(gpu.text(gpu::kNvlinksDown), ',').size() : 0;
  const auto [state, why] = obstacle_to(gpu, passive, fresh);
  return {.id = gpu.id,
          .name = std::string(gpu.text(gpu::kUuid)),
          .model = std::string(gpu.text(gpu::kModel)),
          .link = fmt::format("gen{} x{}", gpu.text(gpu::kMaxPcieGeneration), gpu.text(gpu::kMaxPcieWidth)),
          .nvlink = gpu.count(gpu::kNvlinks).value_or(0) > down,
          .state = std::string(state),
          .why = why};
}

}  // namespace

bool has_gpus(const Readings& passive) {
  const auto is_gpu = [](const Reading& reading) {
    if (reading.kind == gpu::kBusKind) return reading.flag(gpu::kIsSwitch) != true;
    if (reading.kind == gpu::kKind || reading.kind == gpu::kDcgmKind) return true;
    const auto state = reading.text(gpu::kState);
    return reading.kind == gpu::kSourceKind && reading.id == "nvml" && state != gpu::kNoLibrary &&
           state != gpu::kNoDriver && reading.count(gpu::kCount) != 0;
  };
  return std::ranges::any_of(passive.now, is_gpu);
}

std::string use_of(const Reading& gpu, const Readings& passive) {
  std::vector<std::string> pids;
  for (const Reading* process : passive.all(gpu::kProcessKind)) {
    if (process->text(gpu::kGpu) == gpu.id) pids.emplace_back(process->text(gpu::kPid));
  }
  if (!pids.empty()) return "pid " + join(pids, ", ");
  if (const auto count = gpu.count(gpu::kProcesses); count > 0)
    return fmt::format("{} process{}", *count, count > 1 ? "es" : "");
  // Inside a container, the driver does not list the processes of other containers.
  if (const auto bytes = gpu.count(gpu::kMemoryUsed); bytes > kMostIdleBytes)
    return fmt::format("{} MiB of its memory are taken", with_commas(*bytes >> 20));
  if (const auto percent = gpu.number(gpu::kUtilization); percent > kMostIdlePercent)
    return fmt::format("it is {}% busy", *percent);
  return "";
}

Result<std::vector<Target>> gpu_targets(const Readings& passive, const std::vector<std::string>& wanted,
                                        bool fresh) {
  const auto gpus = passive.all(gpu::kKind);
  if (gpus.empty()) {
    const Reading* nvml = passive.find(gpu::kSourceKind, "nvml");
    const auto said = nvml == nullptr ? "" : nvml->text(gpu::kMessage);
    return std::vector{
        Target{.state = std::string(kNotRun),
               .why = fmt::format("the driver lists no GPU{}{}", said.empty() ? "" : ": ", said)}};
  }
  for (const std::string& name : wanted) {
    if (std::ranges::none_of(gpus, [&](const Reading* gpu) { return is_called(*gpu, name); }))
      return fail("--gpu {}: no GPU has that index, address or UUID", name);
  }
  std::vector<Target> targets;
  for (const Reading* gpu : gpus) {
    if (wanted.empty() ||
        std::ranges::any_of(wanted, [&](const auto& name) { return is_called(*gpu, name); }))
      targets.push_back(target_of(*gpu, passive, fresh));
  }
  return targets;
}

std::vector<Target> cpu_targets(const SystemFiles& files, const std::vector<std::uint64_t>& cores) {
  std::vector<Target> targets;
  std::set<std::string> seen;
  for (const auto core : cores) {
    const std::string folder = fmt::format("/sys/devices/system/cpu/cpu{}/", core);
    const auto text = [&](const char* name) { return files.text(folder + name).value_or(""); };
    const std::string threads = text("topology/thread_siblings_list");
    if (!threads.empty() && !seen.insert(threads).second) continue;
    // The large and the small cores of a hybrid processor differ in their caches or their stated capacity.
    const auto capacity = (files.count(folder + "cpu_capacity").value_or(0) + 128) / 256;
    targets.push_back({.id = fmt::format("cpu {}", core),
                       .name = std::to_string(core),
                       .model = fmt::format("core {} {} {}", text("cache/index0/size"),
                                            text("cache/index2/size"), capacity)});
  }
  return targets;
}

bool move_near(const SystemFiles& files, std::string_view pci_address) {
  const auto node = files.count(fmt::format("/sys/bus/pci/devices/{}/numa_node", pci_address));
  if (!node) return true;
  auto cores = allowed_cores();
  std::erase_if(cores, [&](std::uint64_t core) {
    return !files.exists(fmt::format("/sys/devices/system/cpu/cpu{}/node{}", core, *node));
  });
  return run_only_on(cores);
}

}  // namespace backstay::health::active
