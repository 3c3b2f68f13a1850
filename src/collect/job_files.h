#pragma once

#include <set>
#include <string>
#include <vector>

#include "cluster/slurm.h"
#include "collect/bundle.h"

namespace backstay {

// What was found of a job, outside its nodes.
struct JobFiles {
  std::vector<std::string> left_in_place;  // paths
  std::set<std::string> saved_by_epilog;   // nodes
  std::vector<std::string> gaps;
};

// Saves the scheduler's tables, and the job's output and flight-recorder dumps, under job-ID/; and what the
// epilog kept, under each node. With `copy` false, files that exist already are only listed.
JobFiles collect_job_files(const SlurmJob& job, const std::string& epilog_folder, bool copy, Bundle& bundle);

}  // namespace backstay
