#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace backstay {

// One allocation: an attempt of a job, a task of an array, or a component of a heterogeneous job.
struct SlurmRun {
  std::string id;      // "123", "123_4" or "123+1"
  std::string raw_id;  // the number that %j and the epilog see
  std::string name;
  std::string user;
  std::optional<std::uint32_t> user_id;
  std::string state;
  std::optional<Time> start;
  std::optional<Time> end;
  std::vector<std::string> nodes;
  std::string work_folder;
  std::vector<std::string> outputs;  // StdOut and StdErr, which may still hold %j and the like
  std::string command;               // the script's path
  std::string submit_line;
};

// Slurm's own words. Their times are in UTC, and end in Z.
struct SlurmJob {
  std::string id;
  std::vector<SlurmRun> runs;  // of an array with failed tasks, only those
  Result<std::string> accounting;
  Result<std::string> description;  // the controller forgets a job minutes after its end

  std::vector<std::string> nodes() const;
  std::optional<Time> start() const;
  // Nothing while some of it runs.
  std::optional<Time> end() const;
};

bool is_slurm_job_id(std::string_view text);

// From what sacct -P and scontrol show job printed; either may be empty.
std::vector<SlurmRun> slurm_runs_in(std::string_view accounting, std::string_view description);

// Asks sacct and scontrol. Fails if neither knows the job.
[[nodiscard]] Result<SlurmJob> find_slurm_job(const std::string& id);

// Empty if it is not to be had.
std::string batch_script_of(const SlurmRun& run);

// Tables with a header and '|' between the fields.
[[nodiscard]] Result<std::string> drain_reasons(const std::vector<std::string>& nodes);
[[nodiscard]] Result<std::string> node_events(const std::vector<std::string>& nodes, Time from, Time to);

}  // namespace backstay
