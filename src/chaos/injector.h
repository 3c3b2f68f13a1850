#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "chaos/gpu_heat.h"
#include "chaos/kind.h"

namespace backstay::chaos {

// What the target enforces by itself, whatever becomes of the runner.
struct Limits {
  Duration lease = std::chrono::seconds(15);  // without a word from the runner
  std::size_t processes = 1;
  std::size_t gpus = 1;
  std::optional<double> celsius;
  std::optional<double> watts;
};

struct Route {
  enum class Via : std::uint8_t { kLocal, kSsh, kSlurm, kKubernetes };

  Via via = Via::kLocal;
  std::string backstay = "backstay";  // the program on the target
  bool sudo = false;
  // kSsh: HOST or USER@HOST, if not the node's name. kSlurm: the job within which to run, if not the
  // workload's; with neither, a job of its own. kKubernetes: NAMESPACE/POD or NAMESPACE/LABEL=VALUE of a pod
  // on the node; by default the agent's.
  std::string through;
};

struct Prepared {
  Survey survey;
  std::vector<Action> actions;
};

struct FaultStatus {
  // kLimit: a limit was breached, or could not be read. kLost: the target was not heard from again.
  enum class End : std::uint8_t { kNotYet, kAsked, kDuration, kLease, kLimit, kFailed, kLost };

  End end = End::kNotYet;
  std::string why;                       // for the last four
  std::optional<Hits> hits;              // none if they could never be counted
  std::optional<GpuHeat> heat;           // the greatest so far
  std::vector<std::string> left_behind;  // each undo that failed, or cannot be confirmed
};

// One fault on one target, as the runner sees it. Dropping it ends the fault.
class Injector {
 public:
  virtual ~Injector() = default;

  // Looks, checks the opt-in and the limits, and locks the targets. Nothing is changed.
  [[nodiscard]] virtual Result<Prepared> prepare() = 0;
  // Returns once all actions are done. The fault then lasts for its duration. It gives up
  // once `is_called_off` says so. After an error, call end().
  [[nodiscard]] virtual Result<void> inject(const std::function<bool()>& is_called_off) = 0;
  // The latest, at most a second or so old. It never waits.
  virtual FaultStatus status() = 0;
  // Undoes it unless that has happened, and waits for that.
  virtual FaultStatus end() = 0;
};

// 12 letters and digits.
std::string new_run_id();

// Starts nothing yet. A kind that is carried out on the runner's side ignores the route.
std::unique_ptr<Injector> make_injector(std::string id, Fault fault, Limits limits, Route route);

// A job that an experiment starts on this machine, with its output appended to a file. Its process group, and
// every local process that has its kOptInVariable, end with this; and also if the runner is killed.
class StartedJob {
 public:
  [[nodiscard]] static Result<std::unique_ptr<StartedJob>> start(const Workload& workload,
                                                                 const Environment& environment,
                                                                 const std::string& output_path);
  virtual ~StartedJob() = default;
  // None while it runs.
  virtual std::optional<int> exit_status() = 0;
  // Returns what could not be ended.
  virtual std::vector<std::string> end() { return {}; }
};

}  // namespace backstay::chaos
