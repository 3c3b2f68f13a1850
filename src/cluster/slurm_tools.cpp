#include "cluster/slurm_tools.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/unicode.h"
#include "os/file_status.h"
#include "os/machine.h"

namespace backstay {
namespace {

// Of packages, of a build from source, of AWS ParallelCluster and of Base Command Manager.
constexpr std::string_view kUsualFolders =
    "/usr/bin:/usr/local/bin:/opt/slurm/bin:/cm/local/apps/slurm/current/bin:/cm/shared/apps/slurm/current/"
    "bin";

bool sways_slurm(std::string_view variable) {
  constexpr std::array kStarts{"SLURM_", "SCONTROL_", "SQUEUE_", "SINFO_", "SCANCEL_", "SRUN_"};
  // Where the cluster is, who we are, and who pays for a job.
  constexpr std::array kNeeded{"SLURM_CONF",    "SLURM_SACK_", "SLURM_JWT",
                               "SLURM_ACCOUNT", "SLURM_QOS",   "SLURM_WCKEY"};
  const auto starts = [&](const char* start) { return variable.starts_with(start); };
  return std::ranges::any_of(kStarts, starts) && std::ranges::none_of(kNeeded, starts);
}

}  // namespace

Result<Finished> run_slurm_tool(Program program) {
  for (const std::string& name : environment_names()) {
    if (sways_slurm(name)) program.environment.emplace(name, "");
  }
  const std::string folders = fmt::format("{}:{}", environment_value("PATH"), kUsualFolders);
  for (const auto folder : split(folders, ':')) {
    std::string path = fmt::format("{}/{}", folder, program.arguments.front());
    if (!folder.starts_with('/') || !path_exists(path)) continue;
    program.arguments.front() = std::move(path);
    return run_program(program);
  }
  return fail("{} is not on PATH, nor in {}", program.arguments.front(), kUsualFolders);
}

Result<std::string> slurm_answer(Program program, const SlurmTools& tools) {
  const std::string tool = program.arguments.front();
  auto finished = tools(std::move(program));
  if (!finished) return fail(finished.error());
  if (finished->succeeded()) return std::move(finished->output);
  // That a node is not found goes to standard output.
  const bool silent = finished->end == Finished::End::kExited && finished->errors.empty();
  const auto said = trim(finished->output);
  const std::string why = printable(silent && !said.empty() ? std::string(said.substr(said.rfind('\n') + 1))
                                                            : finished->complaint());
  return fail(Error{why.starts_with(tool + ": ") ? why : tool + ": " + why});
}

}  // namespace backstay
