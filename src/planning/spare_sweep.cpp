#include "planning/spare_sweep.h"

#include <algorithm>
#include <numeric>

#include "planning/rhythm.h"

namespace backstay::planning {
namespace {

using Kind = Happening::Kind;

// Every fault sends a job back to its last checkpoint, so the stretch from one to the next can be judged
// alone. Within it nodes only come back, and each that does lets a job with one spare fewer restart.
class SpareSweep {
 public:
  explicit SpareSweep(const Response& response) : response_(response), rhythm_(response) {}

  void meet(const Happening& happening) {
    if (happening.kind == Kind::kRepair) begins_s_.push_back(begin_after(happening.time_s));
    const bool outage = happening.kind == Kind::kOutage && response_.outages;
    if (happening.kind != Kind::kFault && !outage) return;
    end_stretch(happening.time_s, &Rhythm::saved_s);
    if (outage) closed_until_s_ = std::max(closed_until_s_, happening.time_s + response_.outages->closed_s);
    away_ += outage ? 0 : 1;
    gains_s_.resize(std::max(gains_s_.size(), away_ + 1));
    begins_s_.push_back(begin_after(happening.time_s));
  }

  std::vector<double> finish(double end_s) {
    end_stretch(end_s, &Rhythm::done_s);
    std::partial_sum(gains_s_.begin(), gains_s_.end(), gains_s_.begin());
    return gains_s_;
  }

 private:
  double begin_after(double now_s) const {
    return std::max(now_s, closed_until_s_) + response_.job.restart_s;
  }

  void end_stretch(double now_s, double (Rhythm::*kept_s)(double) const) {
    const std::size_t away_at_first = away_;
    away_ -= begins_s_.size() - 1;
    double with_fewer_s = 0;
    for (std::size_t spares = away_; spares <= away_at_first; ++spares) {
      const double work_s = (rhythm_.*kept_s)(now_s - begins_s_[away_at_first - spares]);
      gains_s_[spares] += work_s - with_fewer_s;
      with_fewer_s = work_s;
    }
    begins_s_.clear();
  }

  const Response& response_;
  Rhythm rhythm_;
  std::size_t away_ = 0;  // at the start of the stretch
  double closed_until_s_ = 0;
  std::vector<double> begins_s_{0.0};  // of training in this stretch, with away_, away_ - 1... spares
  std::vector<double> gains_s_{0.0};   // the work that each number of spares adds to the one before
};

}  // namespace

std::vector<double> work_by_spares(const Response& response, std::span<const Happening> timeline,
                                   double end_s) {
  SpareSweep sweep(response);
  for (const Happening& happening : timeline) sweep.meet(happening);
  return sweep.finish(end_s);
}

}  // namespace backstay::planning
