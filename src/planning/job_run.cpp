#include "planning/job_run.h"

#include <algorithm>

#include "planning/rhythm.h"

namespace backstay::planning {
namespace {

using Kind = Happening::Kind;

class JobRun {
 public:
  explicit JobRun(const Response& response)
      : response_(response), rhythm_(response), width_(response.nodes) {}

  void meet(const Happening& happening) {
    const bool avoided = happening.luck < response_.avoided_share;
    if (happening.kind == Kind::kFault && !avoided) fault(happening.time_s);
    if (happening.kind == Kind::kRepair && !avoided) repair(happening.time_s);
    if (happening.kind == Kind::kOutage && response_.outages) outage(happening.time_s);
    if (happening.kind == Kind::kDrill && response_.drill_s) drill(happening.time_s);
  }

  RunTally finish(double end_s) {
    if (training(end_s)) {
      save_and_close(end_s, 0);
    } else {
      end_recovery(end_s);
    }
    return tally_;
  }

 private:
  bool training(double now_s) const { return width_ > 0 && now_s > begins_s_; }
  double speed() const { return static_cast<double>(width_) / static_cast<double>(response_.nodes); }

  // The nodes that it could train on now; none if it must wait.
  std::int64_t usable() const {
    const std::int64_t missing = away_ - response_.spares;
    if (missing <= 0) return response_.nodes;
    if (!response_.shrinking) return 0;
    const auto [least, step] = *response_.shrinking;
    const std::int64_t left = response_.nodes - (missing + step - 1) / step * step;
    return left >= least ? left : 0;
  }

  void restart(double now_s) {
    width_ = usable();
    begins_s_ = std::max(now_s, closed_until_s_) + response_.job.restart_s;
  }

  void end_recovery(double at_s) {
    if (stopped_at_s_) tally_.recovering_s += at_s - *stopped_at_s_;
    stopped_at_s_.reset();
  }

  // Returns the work lost.
  double crash(double now_s) {
    end_recovery(begins_s_);
    const double saved_s = rhythm_.saved_s(now_s - begins_s_);
    tally_.work_s += speed() * saved_s;
    return speed() * (rhythm_.done_s(now_s - begins_s_) - saved_s);
  }

  void save_and_close(double now_s, double closed_s) {
    end_recovery(begins_s_);
    tally_.work_s += speed() * rhythm_.done_s(now_s - begins_s_);
    closed_until_s_ = now_s + response_.job.pause_s + response_.job.flush_s + closed_s;
    restart(now_s);
  }

  void fault(double now_s) {
    ++tally_.faults;
    if (training(now_s)) {
      ++tally_.stops;
      tally_.lost_s += crash(now_s);
      stopped_at_s_ = now_s;
    }
    ++away_;
    restart(now_s);
  }

  void repair(double now_s) {
    --away_;
    if (width_ == response_.nodes) return;
    if (width_ == 0 || now_s <= closed_until_s_) return restart(now_s);
    if (!growing_pays()) return;
    if (training(now_s)) return save_and_close(now_s, 0);
    restart(now_s);
  }

  // The next failure lets nodes back in for nothing, so growing sooner must earn its stop before then.
  bool growing_pays() const {
    const JobModel& job = response_.job;
    return static_cast<double>(usable() - width_) * job.mtbf_s >
           static_cast<double>(usable()) * (job.pause_s + job.flush_s + job.restart_s);
  }

  void outage(double now_s) {
    if (training(now_s)) {
      crash(now_s);
    } else {
      end_recovery(now_s);
    }
    tally_.work_s = std::max(tally_.work_s - response_.outages->more_lost_s, 0.0);
    closed_until_s_ = std::max(closed_until_s_, now_s + response_.outages->closed_s);
    restart(now_s);
  }

  void drill(double now_s) {
    if (training(now_s)) save_and_close(now_s, *response_.drill_s);
  }

  const Response& response_;
  Rhythm rhythm_;
  RunTally tally_;
  std::int64_t width_;         // the nodes that it trains or is restarting on; none while it waits
  std::int64_t away_ = 0;      // nodes under repair
  double begins_s_ = 0;        // when it began or will begin to train on them
  double closed_until_s_ = 0;  // no restart begins before
  std::optional<double> stopped_at_s_;
};

}  // namespace

RunTally run_job(const Response& response, std::span<const Happening> timeline, double end_s) {
  JobRun run(response);
  for (const Happening& happening : timeline) run.meet(happening);
  return run.finish(end_s);
}

}  // namespace backstay::planning
