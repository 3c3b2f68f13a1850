#pragma once

namespace backstay::planning {

// A job whose failures are independent and come at a steady rate, even while it saves or restarts.
// docs/plan-model.md derives what follows.
struct JobModel {
  double mtbf_s = 0;     // of the whole job; above zero
  double pause_s = 0;    // that training stands still for a checkpoint
  double flush_s = 0;    // from the end of the pause until that checkpoint is durable
  double restart_s = 0;  // from a failure until training goes on
};

// An interval is the time spent training between two pauses.

// The long-run share of wall time that is spent on work which is kept.
double goodput_at(const JobModel& job, double interval_s);
// Where that is greatest. It is never shorter than the flush, and zero if checkpoints cost nothing.
double best_interval_s(const JobModel& job);

// The published approximations, which know of no flush.
double young_interval_s(const JobModel& job);
double daly_interval_s(const JobModel& job);
// Meta's effective training time ratio (arXiv:2410.21680), or zero where that would be negative.
double meta_ettr(const JobModel& job, double interval_s);

}  // namespace backstay::planning
