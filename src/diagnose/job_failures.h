#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "diagnose/job_streams.h"

namespace backstay {

// One time that one job stopped. Restarts that failed before it trained again belong to it.
struct JobFailure {
  std::string job;
  Notes notes;   // from the first trouble on, stream by stream
  Notes before;  // all earlier ones, and those of the job's streams that have no trouble

  Notes outlived;  // of those, the last errors after which steps were still printed
  bool resumed = false;

  const Note* last_progress = nullptr;  // the latest that has a date
  std::optional<Time> onset;            // when the first process began to wait, or else to fail
  std::optional<Time> end;

  // When `last_progress` last repeated.
  std::optional<Time> last_step() const;
};

// In the order of time. A job that ran to its end after an error has no failure.
std::vector<JobFailure> find_job_failures(const std::deque<JobStream>& streams);

}  // namespace backstay
