#include "collect/job_files.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/words.h"
#include "cluster/slurm_output.h"
#include "os/deadline.h"
#include "os/files.h"
#include "os/interrupt.h"
#include "os/machine.h"
#include "os/owned_files.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kMaxFileBytes = 1 << 30;
constexpr std::uint64_t kMaxScriptBytes = 4 << 20;
// File servers have clocks of their own, and a job's last writes follow its end.
constexpr Duration kSlack = 10min;

class Gatherer {
 public:
  Gatherer(const SlurmJob& job, bool copy, Bundle& bundle) : job_(job), copy_(copy), bundle_(bundle) {}

  void save_tables() {
    save_table("slurm-jobs.txt", "the accounting record", job_.accounting);
    if (job_.description) save_table("slurm-job.txt", "", job_.description);
    const auto nodes = job_.nodes();
    if (nodes.empty() || !job_.start())
      return found_.gaps.push_back(fmt::format("job {} never started", job_.id));
    save_table("slurm-nodes.txt", "the drain reasons", drain_reasons(nodes));
    // Many sites show these only to operators, and the drain reasons tell most of it.
    const auto events = node_events(nodes, *job_.start(), job_.end().value_or(wall_clock()) + 1h);
    if (events) save_table("slurm-events.txt", "", events);
  }

  void save_own_files(const SlurmRun& run) {
    if (!run.user_id) {
      return found_.gaps.push_back(fmt::format(
          "could not get the output of job {}: Slurm does not say whose it is; give its path to diagnose",
          run.id));
    }
    const std::string& script = script_of(run);
    const auto outputs = output_patterns(run, script);
    std::string problem;
    const bool found =
        take_matches(outputs, run, false, problem) ||
        (!searching_.passed() && take_matches(guessed_output_patterns(run), run, false, problem));
    // The components of a heterogeneous job write to the output of the first.
    if (!found && (!contains(run.id, "+") || &run == &job_.runs.front())) {
      found_.gaps.push_back(fmt::format("could not get the output of job {}: {}; give its path to diagnose",
                                        run.id,
                                        !problem.empty()  ? problem
                                        : outputs.empty() ? "Slurm does not say where it is"
                                                          : "nothing is at " + join(outputs, " or ")));
    }
    if (searching_.passed() && &run != &job_.runs.front()) return;
    take_matches(dump_patterns(run, script, home_of(*run.user_id)), run, true, problem);
  }

  // The layout is deploy/slurm/epilog's: job-ID/NODE/run-TIME/FILE.
  void save_epilog_files(const SlurmRun& run, const std::string& folder) {
    const std::string root = fmt::format("{}/job-{}/", folder, run.raw_id);
    for (const std::string& path : matching_paths(as_pattern(root) + "*/run-*/*")) {
      const auto parts = split(std::string_view(path).substr(root.size()), '/');
      const auto written = check_file_of(owner_to_check(run), path);
      // Job ids come round again.
      if (!written || *written < *run.start - kSlack ||
          std::ranges::find(run.nodes, parts[0]) == run.nodes.end())
        continue;
      take(path, run,
           fmt::format("{}/job-{}-{}/{}", parts[0], run.raw_id, as_file_name(parts[1]),
                       as_file_name(parts[2])));
      found_.saved_by_epilog.emplace(parts[0]);
    }
  }

  JobFiles finish() { return std::move(found_); }

 private:
  std::string in_job_folder(std::string_view name) const { return fmt::format("job-{}/{}", job_.id, name); }

  void save_table(std::string_view name, std::string_view what, const Result<std::string>& table) {
    names_.insert(in_job_folder(name));
    if (table) return bundle_.write(in_job_folder(name), *table);
    found_.gaps.push_back(fmt::format("could not get {}: {}", what, table.error().message));
  }

  // It is read for the names of files, and never saved: scripts hold tokens. All runs of a job share one.
  const std::string& script_of(const SlurmRun& run) {
    if (script_) return *script_;
    script_ = batch_script_of(run);
    for (const std::string& path : script_paths(run)) {
      if (script_->starts_with("#!")) break;
      script_->clear();
      std::ignore = read_file_of(owner_to_check(run), path, kMaxScriptBytes,
                                 [&](std::string_view bytes) { *script_ += bytes; });
    }
    if (!script_->starts_with("#!")) script_->clear();
    return *script_;
  }

  // A job names its own files. It must not have an operator read what it cannot.
  static std::optional<std::uint32_t> owner_to_check(const SlurmRun& run) {
    return run.user_id == own_user_id() ? std::nullopt : run.user_id;
  }

  bool take_matches(const std::vector<std::string>& patterns, const SlurmRun& run, bool are_dumps,
                    std::string& problem) {
    bool any = false;
    for (const std::string& pattern : patterns) {
      for (const std::string& path : matching_paths(pattern)) {
        const auto written = check_file_of(owner_to_check(run), path);
        if (!written && problem.empty()) problem = written.error().message;
        if (!written || *written < *run.start - (are_dumps ? 0min : kSlack)) continue;
        // A later dump, or a later file that a wildcard found, is another job's.
        const bool names_job = !are_dumps && (contains(path, run.raw_id) || contains(path, run.id));
        const bool is_later = job_.end() && *written > *job_.end() + kSlack && !names_job;
        if (is_later && (are_dumps || contains(pattern, "*"))) continue;
        if (is_later && !taken_.contains(real_path(path)))
          found_.gaps.push_back(path + " was written after the job's end, so it may be a later job's");
        take(path, run, in_job_folder(as_file_name(last_name(path))));
        any = true;
      }
    }
    return any;
  }

  void take(const std::string& path, const SlurmRun& run, std::string name) {
    if (interrupted() || !taken_.insert(real_path(path)).second) return;
    if (!copy_) return found_.left_in_place.push_back(path);
    // A folder keeps namesakes apart, since a dump's rank is the end of its name.
    if (!names_.insert(name).second) name.insert(name.rfind('/'), fmt::format("/{}", taken_.size()));
    Bundle::File file(bundle_, std::move(name));
    const auto left_out = read_file_of(owner_to_check(run), path, kMaxFileBytes,
                                       [&](std::string_view bytes) { file.write(bytes); });
    if (!left_out) found_.gaps.push_back("could not get " + left_out.error().message);
    if (left_out.value_or(0) > 0)
      found_.gaps.push_back(
          fmt::format("{} bytes in the middle of {} were left out", with_commas(*left_out), path));
  }

  const SlurmJob& job_;
  bool copy_;
  Bundle& bundle_;
  Deadline searching_{20s};  // a large array would list the same slow folders for each task
  std::optional<std::string> script_;
  std::set<std::string> taken_;
  std::set<std::string> names_;
  JobFiles found_;
};

}  // namespace

JobFiles collect_job_files(const SlurmJob& job, const std::string& epilog_folder, bool copy, Bundle& bundle) {
  Gatherer gatherer(job, copy, bundle);
  gatherer.save_tables();
  for (const SlurmRun& run : job.runs) {
    if (!run.start || interrupted()) continue;
    gatherer.save_own_files(run);
    gatherer.save_epilog_files(run, epilog_folder);
  }
  return gatherer.finish();
}

}  // namespace backstay
