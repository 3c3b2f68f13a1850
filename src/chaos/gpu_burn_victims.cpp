#include "chaos/gpu_burn_victims.h"

#include <algorithm>

#include "base/text.h"
#include "chaos/gpu_reader.h"
#include "gpu/keys.h"

namespace backstay::chaos::gpu_burn {
namespace {

constexpr Duration kToListProcesses = std::chrono::seconds(30);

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
  const auto nvml = read_nvml(kToListProcesses, NvmlHelper::kSecond);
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
