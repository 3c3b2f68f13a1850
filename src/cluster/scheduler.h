#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "records/agent_report.h"
#include "records/node_health.h"

namespace backstay::fleet {

// What we have done to a node. Under kTesting, only our own probes can start on it.
enum class Hold : std::uint8_t { kNone, kOut, kTesting };
inline constexpr std::array<std::string_view, 3> kHoldNames{"none", "out", "testing"};

// A node as its scheduler has it, at one moment. A change is stored, so nothing here may vary without cause.
struct SeenNode {
  std::string name;
  Hold hold = Hold::kNone;
  std::string others_hold;  // someone else has taken it out: their reason, or what they did
  std::string maintenance;  // a label, a reservation, a reboot or a driver upgrade: which
  bool up = true;           // it answers its scheduler
  bool busy = false;        // it has a job or a GPU pod, ending ones too; our own probes do not count
  Labels labels;

  bool operator==(const SeenNode&) const = default;
};

struct WantedNode {
  std::string name;
  Hold hold = Hold::kNone;
  bool evict = false;  // its work is doomed, so move it; otherwise it may finish
  Time since;          // of the hold
  std::string reason;
  std::string phase;       // for a label
  bool is_faulty = false;  // for a condition; a spare is out and sound

  // Maintenance may have begun since the last look. It stops all but a hold such as an operator orders, which
  // must be in place by the time that the maintenance ends.
  bool waits_for_maintenance() const { return hold != Hold::kOut || is_faulty; }

  bool operator==(const WantedNode&) const = default;
};

struct Reconciled {
  std::string name;
  std::vector<std::string> did;   // "drained", "requeued job 12"; empty if all was as wanted
  std::string obstacle;           // why it is not as wanted yet: an error, or a disruption budget
  std::vector<std::string> work;  // the jobs or pods that a held node still has
  std::optional<SeenNode> seen;   // afterwards
};

// What we publish of a node, for jobs to choose by. It is no part of SeenNode, so that it is never stored,
// nor taken for the cause of a fault.
struct Standing {
  std::optional<SpeedClass> speed;
  std::optional<Risk> risk;
  bool is_garbled = false;  // the scheduler shows something of ours that we would never have written

  bool operator==(const Standing&) const = default;
};
using Standings = std::map<std::string, Standing>;    // by the scheduler's name
using Refusals = std::map<std::string, std::string>;  // the same; why

// For one thread at a time. Every call has a deadline.
class Scheduler {
 public:
  virtual ~Scheduler() = default;

  virtual std::string_view name() const = 0;
  // Every node.
  [[nodiscard]] virtual Result<std::vector<SeenNode>> look() = 0;
  // Looks at these nodes afresh, and does what is missing; so a call may be repeated, or cut off anywhere. It
  // never undoes or overwrites what someone else did. Holds come before evictions, which may be left
  // for a further call: one is due while a held node is busy. One result for each.
  virtual std::vector<Reconciled> reconcile(std::span<const WantedNode> wanted) = 0;

  // Of every node, as of the last look(), which must have succeeded.
  virtual Standings standings() const = 0;
  // An empty standing removes ours. A node that is gone is passed over.
  virtual Refusals publish(const Standings& wanted) = 0;
};

}  // namespace backstay::fleet
