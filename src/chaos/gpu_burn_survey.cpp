#include "chaos/gpu_burn_survey.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "chaos/gpu_burn_victims.h"
#include "chaos/gpu_reader.h"
#include "chaos/processes.h"
#include "gpu/keys.h"
#include "os/exec.h"
#include "os/files.h"
#include "os/own_programs.h"

namespace backstay::chaos::gpu_burn {
namespace {

using health::Reading;

constexpr std::string_view kOwnProgram = "backstay-burn-cuda";

// Their ids, in NVML's order.
std::vector<std::string> gpus_of(const std::vector<JobProcess>& job, const std::vector<Reading>& nvml) {
  std::vector<std::string> ids;
  for (const Reading* process : of_kind(nvml, health::gpu::kProcessKind)) {
    const auto pid = static_cast<int>(process->count(health::gpu::kPid).value_or(0));
    if (std::ranges::count(job, pid, &JobProcess::pid) > 0)
      ids.emplace_back(process->text(health::gpu::kGpu));
  }
  return ids;
}

Result<Reading> choose_gpu(const Fault& fault, const std::vector<JobProcess>& job,
                           const std::vector<Reading>& nvml) {
  if (job.empty()) return find_gpu(nvml, fault.text("gpu"));
  const auto used = gpus_of(job, nvml);
  if (used.empty()) {
    return fail(
        "NVML shows no process of the workload on any GPU; if this runs in a container without the "
        "host's process ids, name the GPU and no workload");
  }
  auto gpu = find_gpu(nvml, fault.has("gpu") ? fault.text("gpu") : used.front());
  if (gpu && std::ranges::count(used, gpu->id) == 0)
    return fail("the workload does not use GPU {}, but {}", gpu->id, join(used, ", "));
  return gpu;
}

Result<void> find_program(const Fault& fault, Facts& facts) {
  if (!uses_gpu_burn(fault))
    return find_own_program(kOwnProgram).map([&](const std::string& path) { facts.known["program"] = path; });
  const auto found = find_on_path("gpu_burn");
  if (!found) return fail("gpu_burn is not on PATH");
  facts.known["program"] = real_path(*found);
  facts.known["folder"] = std::filesystem::path(facts["program"]).parent_path();
  return {};
}

// No wrong result and no fault of cooling is among them: a sound GPU bears any load.
std::vector<std::string> expected_glyphs() {
  return {"gpu.hot", "gpu.throttle", "gpu.slow_clock", "job.gpu.oom", "job.gpu.no_memory", "job.straggler"};
}

}  // namespace

Result<void> look(const Fault& fault, Survey& survey) {
  const auto nvml = read_nvml(std::chrono::seconds(30));
  if (!nvml) return fail(nvml.error());
  const auto job = fault.workload.is_given() ? find_workload(fault) : std::vector<JobProcess>();
  if (!job) return fail(job.error());
  const auto gpu = choose_gpu(fault, *job, *nvml);
  if (!gpu) return fail(gpu.error());
  if (gpu->flag(health::gpu::kMig) == true)
    return fail("GPU {} is in MIG mode, and only whole GPUs are loaded", gpu->id);
  const auto processes = gpu->count(health::gpu::kProcesses);
  if (!processes)
    return fail("the processes on GPU {} cannot be listed, so the blast radius is unknown", gpu->id);
  survey.facts.known["gpu"] = gpu->id;
  survey.facts.known["uuid"] = gpu->text(health::gpu::kUuid);
  note_victims(*job, *nvml, survey.facts);
  survey.targets = {"GPU " + gpu->id};
  survey.processes = *processes;
  survey.gpus = 1;
  survey.components = {gpu->id};
  survey.glyphs = expected_glyphs();
  if (*processes == 0)
    survey.notes.push_back(fmt::format("No process uses GPU {}, so there can be no hit.", gpu->id));
  return find_program(fault, survey.facts);
}

std::string obstacle() {
  if (std::string lack = lacking_nvml(); !lack.empty()) return lack;
  return find_own_program(kOwnProgram) ? ""
                                       : "needs backstay-burn-cuda, which is built where a CUDA toolkit is";
}

}  // namespace backstay::chaos::gpu_burn
