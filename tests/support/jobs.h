#pragma once

#include <map>
#include <string>

#include "support/logs.h"

namespace backstay {

// Lines of a job on 3 March 2026. Times are "10:00:00".
std::string step_line(std::string_view time, int step);
std::string timeout_line(int rank, std::string_view time, int seq = 77);
std::string traceback(int rank, std::string_view exception);
// NCCL's lines that place ranks on hosts n0, n1, ..., with pid 1000 + rank and address 10.0.0.(host).
std::string roll_call(int hosts, int ranks_per_host);
// What torchrun prints when it finds that a worker has ended.
std::string launcher_summary(std::string_view time, std::string_view host, int rank, int local_rank,
                             int code);

// The incidents of these files.
std::vector<Json> incidents_of(const std::map<std::string, std::string>& files);
// "gpu-oom n1 3": the category, host and rank of the first, with "-" for null; or "none".
std::string verdict_of(const std::map<std::string, std::string>& files);
inline std::string verdict_of_output(const std::string& text) { return verdict_of({{"slurm-7.out", text}}); }

}  // namespace backstay
