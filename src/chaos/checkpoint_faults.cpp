#include <filesystem>

#include "chaos/checkpoint_kinds.h"
#include "chaos/families.h"
#include "chaos/opt_in.h"
#include "chaos/processes.h"
#include "chaos/volumes.h"
#include "os/files.h"

namespace backstay::chaos {

Result<void> look_at_checkpoint_folder(const Fault& fault, Survey& survey) {
  const std::string folder = real_path(fault.text("folder"));
  if (!is_folder(folder)) return fail("{}: is not a folder", folder);
  if (auto opted_in = check_folder_opted_in(folder); !opted_in) return opted_in;
  if (lies_within(journal_place(survey.facts), folder))
    return fail("{}: holds the undo journal; set $BACKSTAY_CHAOS_STATE to a folder elsewhere", folder);
  survey.facts.known["folder"] = folder;
  survey.facts.known["mount"] = mount_holding(own_mountinfo(SystemFiles()), folder).point;
  survey.targets.push_back(std::string(kFolderTarget) + folder);
  survey.glyphs = {"job.", "fs."};
  return {};
}

Result<void> look_at_shared_folder(const Fault& fault, Survey& survey) {
  return look_at_checkpoint_folder(fault, survey).and_then([&] {
    const std::string folder = survey.facts["folder"];
    return count_with_ranks(fault, users_of_folder(SystemFiles(), folder), folder, survey);
  });
}

Result<void> count_with_ranks(const Fault& fault, Users users, std::string_view target, Survey& survey) {
  // Only a fault that kills a rank is aimed at one.
  Workload struck = fault.workload;
  if (!fault.flag("kill")) struck.rank.reset();
  return workload_seen_here(struck).map([&](const std::vector<JobProcess>& job) {
    for (const JobProcess& rank : main_processes(job)) users.insert(rank.pid);
    count_users(SystemFiles(), users, target, survey);
  });
}

std::string journal_place(const Facts& facts) {
  std::error_code error;
  const auto place =
      std::filesystem::weakly_canonical(std::filesystem::absolute(facts.scratch(), error), error);
  return error ? facts.scratch() : place.string();
}

std::string checkpoint_folder(const Fault& fault, const Facts& facts) {
  return facts.has("folder") ? facts["folder"] : fault.text("folder");
}

Parameter files_parameter() {
  return {"files", Parameter::Type::kText, "A shell pattern for the names of the files that count", "*"};
}

Parameter min_size_parameter() {
  return {"min_size", Parameter::Type::kBytes, "Smaller files do not count", "64KiB"};
}

Family checkpoint_faults() {
  Family all;
  for (const Family& part :
       {checkpoint_kill(), checkpoint_fill(), checkpoint_storage(), checkpoint_corrupt()}) {
    all.kinds.insert(all.kinds.end(), part.kinds.begin(), part.kinds.end());
    all.ops.insert(all.ops.end(), part.ops.begin(), part.ops.end());
  }
  for (FaultKind& kind : all.kinds) {
    kind.scope = FaultKind::Scope::kOwnCheck;
    kind.parameters.insert(kind.parameters.begin(), {"folder", Parameter::Type::kPath, "Where the job saves",
                                                     "", Parameter::Need::kRequired});
  }
  return all;
}

}  // namespace backstay::chaos
