#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace backstay {

// What the path of a job's output says.
struct JobPath {
  std::string job;                          // "slurm-1234.out", "llama-1234.err", "job-1234/stderr"
  std::optional<std::uint32_t> rank;        // "rank3.log"
  std::optional<std::uint32_t> local_rank;  // "attempt_0/3/stderr.log", from torchrun --log-dir
};

JobPath read_job_path(std::string_view path);

// Whether a name that could be a host's tells of a run instead: "train-llama", "hang-10s".
bool is_plainly_a_jobs_name(std::string_view name);

}  // namespace backstay
