#include "planning/formula.h"

#include <algorithm>
#include <cmath>

namespace backstay::planning {
namespace {

// The pause for which this interval is best, both in MTBFs: -ln(1 - u) - u.
double pause_that_suits(double interval) {
  // The difference loses its digits where the interval is small.
  if (interval < 1e-4) return interval * interval * (1.0 / 2 + interval / 3 + interval * interval / 4);
  return -std::log1p(-interval) - interval;
}

}  // namespace

double goodput_at(const JobModel& job, double interval_s) {
  const double undisturbed = std::exp(-(job.restart_s + job.flush_s) / job.mtbf_s);
  const double period_s = interval_s + job.pause_s;
  if (period_s == 0) return undisturbed;
  return std::min(undisturbed * interval_s / (job.mtbf_s * std::expm1(period_s / job.mtbf_s)), 1.0);
}

double best_interval_s(const JobModel& job) {
  if (job.pause_s == 0) return job.flush_s;
  double low = 0;
  double high = 1;
  for (int halving = 0; halving < 128; ++halving) {
    const double middle = (low + high) / 2;
    (pause_that_suits(middle) < job.pause_s / job.mtbf_s ? low : high) = middle;
  }
  return std::max(high * job.mtbf_s, job.flush_s);
}

double young_interval_s(const JobModel& job) { return std::sqrt(2 * job.pause_s * job.mtbf_s); }

double daly_interval_s(const JobModel& job) {
  const double x = job.pause_s / (2 * job.mtbf_s);
  if (x >= 1) return job.mtbf_s;
  return young_interval_s(job) * (1 + std::sqrt(x) / 3 + x / 9) - job.pause_s;
}

double meta_ettr(const JobModel& job, double interval_s) {
  const double paused = job.pause_s == 0 ? 0 : job.pause_s / interval_s;
  return std::max((1 - (job.restart_s + interval_s / 2) / job.mtbf_s) / (1 + paused), 0.0);
}

}  // namespace backstay::planning
