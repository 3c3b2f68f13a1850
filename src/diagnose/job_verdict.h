#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "diagnose/diagnosis.h"
#include "diagnose/job_layout.h"

namespace backstay {

// One failure of a job, with what every step of judging it needs.
struct JobCase {
  JobCase(const JobFailure& of, const HostNames& names);

  const JobFailure& failure;
  JobLayout layout;
  Notes notes;                 // the failure's, without those that only follow from its being stopped
  const Note* stop = nullptr;  // the first word of that
  Notes complaints;

  // Whether the process complained of others, and before this note if one is given.
  bool is_victim(const Process& process, const Note* by = nullptr) const;
  std::set<std::uint32_t> victim_ranks() const;

 private:
  std::map<std::uint32_t, const Note*> first_complaint_of_rank_;
  std::map<std::pair<std::uint32_t, std::string>, const Note*> first_complaint_of_pid_;  // on a host
};

// What a job's own logs say of one failure.
struct JobVerdict {
  enum class Basis {
    kOwnError,  // a process said what was wrong with it
    kProgram,   // ranks issued different collectives
    kStopped,   // by the scheduler or a user
    kSuspect,   // something points at a host or rank, but not at why
    kSymptoms,  // nothing does
  };

  Basis basis = Basis::kSymptoms;
  const Glyph* glyph = nullptr;
  Category category = Category::kUnknown;
  std::optional<bool> hardware;
  Confidence confidence = Confidence::kLow;

  std::vector<Process> suspects;  // all that share the blame
  std::string host;               // these two only where one stands out
  std::optional<std::uint32_t> rank;

  Notes evidence;       // the most telling first; never empty
  std::string finding;  // a clause
  std::string action;
  std::vector<std::string> undetermined;

  // Sets the host and rank if the suspects agree on them.
  void blame(std::vector<Process> processes);
  std::set<std::string> suspected_hosts() const;
};

JobVerdict judge_job(const JobCase& job, const Catalog& catalog);

// A verdict in the glyph's own terms.
JobVerdict verdict_from(JobVerdict::Basis basis, const Note& note);
// "rank 3 on n1", "ranks 8-15 on n2", "4 ranks on n[1-2]", "a process"
std::string describe(const std::vector<Process>& processes);

// The steps of judge_job(), each in a file of its own.
struct OwnErrors {
  std::optional<JobVerdict> firm;
  // These may have been caught, or came after others had given up and so may only be a consequence.
  std::optional<JobVerdict> doubtful;
};
OwnErrors judge_own_errors(const JobCase& job);
// An error that the job seemed to outlive, if it came from the process that then died or fell silent.
std::optional<JobVerdict> judge_outlived_errors(const JobCase& job, const JobVerdict& suspect);
std::optional<JobVerdict> judge_deaths(const JobCase& job);
std::optional<JobVerdict> judge_lost_nodes(const JobCase& job);
std::optional<JobVerdict> judge_unkillable(const JobCase& job);
std::optional<JobVerdict> judge_peers(const JobCase& job);
// For a failure that has an announcement. `own` is what its other lines say.
JobVerdict judge_announced(const JobCase& job, const JobVerdict& own);

}  // namespace backstay
