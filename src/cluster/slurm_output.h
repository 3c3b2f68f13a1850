#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cluster/slurm.h"

namespace backstay {

// Where a job's files may be. The results are shell patterns for absolute paths, since a name can depend on
// a node, a step or a task. `script` is the batch script, or empty.

// By Slurm's record, sbatch's arguments, the script's #SBATCH and srun lines, and Slurm's default.
std::vector<std::string> output_patterns(const SlurmRun& run, std::string_view script);
// For when those match nothing: logs in and just below the job's folder that have its id in their names.
std::vector<std::string> guessed_output_patterns(const SlurmRun& run);
// PyTorch's flight-recorder dumps: where the script puts them, or else in the usual places.
std::vector<std::string> dump_patterns(const SlurmRun& run, std::string_view script, const std::string& home);

// The paths that the batch script may have had when it was submitted.
std::vector<std::string> script_paths(const SlurmRun& run);

}  // namespace backstay
