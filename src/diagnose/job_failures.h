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

  Notes outlived;          // of those, the last errors after which steps were still printed
  bool has_ended = false;  // something shows that processes died or gave up
  bool resumed = false;
  bool was_outlived = false;

  const Note* announcement = nullptr;   // what backstay run made of it
  const Note* last_progress = nullptr;  // the latest that has a date
  std::optional<Time> onset;            // when the first process began to wait, or else to fail
  std::optional<Time> end;

  // When `last_progress` last repeated.
  std::optional<Time> last_step() const;
};

// Each is compared with every fault of the fleet.
inline constexpr std::size_t kMaxJobFailures = 2000;

struct JobFailures {
  std::vector<JobFailure> failures;  // in the order of time
  std::size_t left_out = 0;          // the oldest, past the limit
};

// A job that trained on after an error has no failure.
JobFailures find_job_failures(const std::deque<JobStream>& streams);

}  // namespace backstay
