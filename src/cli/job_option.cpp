#include "cli/job_option.h"

#include <set>

#include "cli/collect.h"
#include "os/interrupt.h"
#include "os/machine.h"

namespace backstay {

std::vector<Option> job_options() {
  return {{.name = "--job",
           .value = "ID",
           .help = "Gather what can be had of this Slurm job, and diagnose that too"}};
}

Result<std::optional<TemporaryFolder>> gather_job_if_asked(DiagnoseRequest& request,
                                                           const Arguments& arguments,
                                                           const Console& console) {
  using namespace std::chrono_literals;
  if (!arguments.has("--job")) return std::nullopt;
  if (arguments.one("--job").empty()) return fail("--job: the value is empty");
  take_environment_value("BACKSTAY_BMC_PASSWORD");  // or ssh and Slurm's tools would inherit it
  const InterruptGuard guard;
  auto folder = TemporaryFolder::create();
  if (!folder) return fail(folder.error());
  Bundle bundle(folder->path());
  // Most who ask have no ssh, and should not wait to learn it. Files stay in place, so that evidence cites
  // them.
  const auto collection = collect_as_asked({.slurm_job = arguments.one("--job"),
                                            .ssh = {.connect_limit = 3s},
                                            .give_up_on_ssh = true,
                                            .copy_job_files = false,
                                            .time_limit = 1min},
                                           bundle, console);
  if (!collection) return fail(collection.error());
  if (interrupted()) return fail("interrupted");

  std::set<std::string> given;
  for (const std::string& path : request.paths) given.insert(real_path(path));
  request.paths.push_back(folder->path());
  request.temporary_folder = folder->path();
  for (const std::string& path : collection->left_in_place) {
    if (!given.contains(real_path(path))) request.paths.push_back(path);
  }
  return *std::move(folder);
}

}  // namespace backstay
