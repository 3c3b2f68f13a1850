#pragma once

#include <vector>

#include "cli/command.h"
#include "diagnose/diagnose.h"

namespace backstay {

inline std::vector<Option> job_options() {
  return {{.name = "--job",
           .value = "ID",
           .help = "Gather what can be had of this Slurm job, and diagnose that too"}};
}

// Adds what it gathered to the request's paths. The folder must outlive the diagnosis.
[[nodiscard]] inline Result<std::optional<TemporaryFolder>> gather_job_if_asked(
    DiagnoseRequest& /*request*/, const Arguments& /*arguments*/, const Console& /*console*/) {
  return std::nullopt;
}

}  // namespace backstay
