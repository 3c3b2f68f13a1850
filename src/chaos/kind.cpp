#include "chaos/kind.h"

#include <algorithm>

#include "base/text.h"
#include "chaos/common_ops.h"
#include "chaos/families.h"
#include "chaos/runner_folder.h"
#include "os/exec.h"
#include "os/machine.h"

namespace backstay::chaos {
namespace {

// Every strategy, in the order of `chaos list`.
const Family& everything() {
  static const Family joined = [] {
    Family all{.ops = common_ops()};
    std::ranges::copy(work_folder_ops(), std::back_inserter(all.ops));
    for (const Family& family :
         {workload_faults(), dcgm_faults(), gpu_burn_faults(), nccl_faults(), traffic_faults(), rdma_faults(),
          checkpoint_faults(), numa_faults(), command_faults()}) {
      all.kinds.insert(all.kinds.end(), family.kinds.begin(), family.kinds.end());
      all.ops.insert(all.ops.end(), family.ops.begin(), family.ops.end());
    }
    return all;
  }();
  return joined;
}

}  // namespace

std::string Facts::operator[](std::string_view name) const {
  const auto found = known.find(name);
  return found == known.end() ? fmt::format("<{}>", name) : found->second;
}

const std::vector<FaultKind>& all_kinds() { return everything().kinds; }

const FaultKind* find_kind(std::string_view name) {
  const auto found = std::ranges::find(all_kinds(), name, &FaultKind::name);
  return found == all_kinds().end() ? nullptr : &*found;
}

const OpKind* find_op(std::string_view name) {
  const auto found = std::ranges::find(everything().ops, name, &OpKind::name);
  return found == everything().ops.end() ? nullptr : &*found;
}

std::string_view nature_name(FaultKind::Nature nature) {
  return nature == FaultKind::Nature::kSynthetic ? "synthetic" : "physical";
}

std::string nature_text(FaultKind::Nature nature) {
  const bool is_synthetic = nature == FaultKind::Nature::kSynthetic;
  return fmt::format(
      "{}: {}", nature_name(nature),
      is_synthetic ? "only those who read a report of it see it" : "the system really suffers it");
}

std::string lacking(bool needs_root, const std::vector<std::string_view>& programs) {
  std::vector<std::string> missing;
  for (const std::string_view program : programs) {
    if (!find_on_path(program)) missing.emplace_back(program);
  }
  std::vector<std::string> needs;
  if (needs_root && own_user_id() != 0) needs.emplace_back("root");
  if (!missing.empty()) needs.push_back(join(missing, " and ") + " on PATH");
  return needs.empty() ? "" : "needs " + join(needs, ", and ");
}

}  // namespace backstay::chaos
