#include "chaos/gpu_burn_victims.h"

#include <algorithm>

#include "base/text.h"
#include "gpu/driver_files.h"
#include "gpu/keys.h"
#include "gpu/protocol.h"
#include "gpu/source_helper.h"
#include "os/machine.h"

namespace backstay::chaos::gpu_burn {
namespace {

constexpr Duration kToListProcesses = std::chrono::seconds(30);

// Not through read_nvml(), where a reading of heat would have to wait for this one. The helper is never
// destroyed, since its one thread may still be reading at exit.
Result<std::vector<health::Reading>> read_nvml_apart() {
  static auto* const helper = new health::SourceHelper("nvml", {kToListProcesses, kToListProcesses});
  auto words = health::DriverFiles::find("", std::nullopt).libraries;
  words.insert(words.begin(), {std::string(health::gpu::kOnce), ""});
  auto answer = helper->read(words, wall_clock(), Deadline(kToListProcesses));
  if (answer.complete) return std::move(answer.readings);
  helper->release();
  return fail("cannot list the GPU's processes: {}", answer.source.text(health::gpu::kMessage));
}

std::vector<std::string> pids_on(const std::vector<health::Reading>& nvml, std::string_view gpu) {
  std::vector<std::string> pids;
  for (const health::Reading* process : of_kind(nvml, health::gpu::kProcessKind)) {
    const auto pid = process->count(health::gpu::kPid);
    if (pid && process->text(health::gpu::kGpu) == gpu) pids.push_back(std::to_string(*pid));
  }
  return pids;
}

bool is_of(const std::vector<JobProcess>& job, std::string_view pid) {
  return std::ranges::any_of(job, [&](const JobProcess& one) { return std::to_string(one.pid) == pid; });
}

}  // namespace

void note_victims(const std::vector<JobProcess>& job, const std::vector<health::Reading>& nvml,
                  Facts& facts) {
  auto pids = pids_on(nvml, facts["gpu"]);
  if (!job.empty()) std::erase_if(pids, [&](const std::string& pid) { return !is_of(job, pid); });
  facts.known["victims"] = join(pids, ",");
}

Result<std::uint64_t> count_victims(const Fault& fault, const Facts& facts) {
  const auto nvml = read_nvml_apart();
  if (!nvml) return fail(nvml.error());
  const std::string noted = facts["victims"];
  const auto job = find_workload(fault).value_or(std::vector<JobProcess>());
  auto pids = pids_on(*nvml, facts["gpu"]);
  std::erase_if(pids, [&](const std::string& pid) {
    return std::ranges::count(split(noted, ','), pid) == 0 && !is_of(job, pid);
  });
  return pids.size();
}

}  // namespace backstay::chaos::gpu_burn
