#include "base/text.h"
#include "chaos/common_ops.h"
#include "chaos/custody.h"
#include "chaos/injector.h"
#include "chaos/process_ends.h"
#include "os/exec.h"

namespace backstay::chaos {
namespace {

class JobInCustody final : public StartedJob {
 public:
  explicit JobInCustody(std::unique_ptr<Custody> custody) : custody_(std::move(custody)) {}
  std::optional<int> exit_status() override { return custody_->last_exit_status(); }
  std::vector<std::string> end() override { return custody_->undo(); }

 private:
  std::unique_ptr<Custody> custody_;
};

}  // namespace

Result<std::unique_ptr<StartedJob>> StartedJob::start(const Workload& workload,
                                                      const Environment& environment,
                                                      const std::string& output_path) {
  if (workload.start.empty() || workload.started_as.empty()) return fail("there is no job to start");
  if (!contains(workload.start.front(), "/") && !find_on_path(workload.start.front()))
    return fail("cannot start the job: no program {}", workload.start.front());
  auto custody = Custody::take(new_run_id(), "job", {});
  if (!custody) return fail(custody.error());
  Environment all = environment;
  all[kOptInVariable] = workload.started_as;
  all[kOwnHelperVariable] = "";
  const Action start{.says = "start the job",
                     .op = run_op(workload.start),
                     .undo = {end_job_op(workload.started_as)},
                     .in_background = true};
  if (auto started = (*custody)->apply(start, all, output_path); !started) return fail(started.error());
  return std::make_unique<JobInCustody>(std::move(*custody));
}

}  // namespace backstay::chaos
