#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/scheduler.h"
#include "records/agent_report.h"
#include "records/probe_result.h"

namespace backstay::fleet {

// The names of these enumerations are stored: never give one another meaning.

enum class Phase : std::uint8_t {
  kNew,
  kBootstrap,
  kHealthy,
  kSuspect,
  kQuarantined,
  kRepair,
  kRetest,
  kProbation,
  kNeedsHuman,
  kSpare
};
inline constexpr std::array<std::string_view, 10> kPhaseNames{
    "new",    "bootstrap", "healthy",   "suspect",     "quarantined",
    "repair", "retest",    "probation", "needs-human", "spare"};
constexpr std::string_view name_of(Phase phase) { return kPhaseNames.at(static_cast<std::size_t>(phase)); }

// Why a node is not simply in service.
enum class Cause : std::uint8_t {
  kNone,
  kFault,
  kOperator,
  kRetest,
  kComplaint,
  kEnrolment,
  kReplacement,
  kPool
};
inline constexpr std::array<std::string_view, 8> kCauseNames{
    "none", "fault", "operator", "retest", "complaint", "enrolment", "replacement", "pool"};

// What it waits for, within its phase.
enum class Step : std::uint8_t {
  kNone,
  kEmpty,
  kRelease,
  kCommand,
  kBoot,
  kReattach,
  kLabels,
  kTest,
  kFabric,
  kHold
};
inline constexpr std::array<std::string_view, 10> kStepNames{
    "none", "empty", "release", "command", "boot", "reattach", "labels", "test", "fabric", "hold"};

struct Maintenance {
  std::string reason;
  Time until;

  bool operator==(const Maintenance&) const = default;
};

// From the moment that a node is taken out until the fleet is back to size.
struct Loss {
  Time since;
  bool covered = false;  // a spare, a replacement or another repaired node serves in its place

  bool operator==(const Loss&) const = default;
};

struct Ordered {
  enum class State : std::uint8_t { kRunning, kAwaited, kEnded };
  static constexpr std::array<std::string_view, 3> kStateNames{"running", "awaited", "ended"};

  State state = State::kRunning;
  Time since;
  std::string name;  // of the replacement, if the command printed it

  bool operator==(const Ordered&) const = default;
};

struct Node {
  std::string name;
  Phase phase = Phase::kNew;
  Time since;
  Cause cause = Cause::kNone;
  std::string reason;
  std::vector<Finding> evidence;
  bool fatal = false;
  bool injected = false;  // all the evidence is
  bool blocked = false;   // it has a fault, and the breaker keeps it in service

  Hold hold = Hold::kNone;  // that we want
  Time held_since;
  Step step = Step::kNone;
  Time step_since;
  std::optional<Request> request;  // that has no answer yet
  std::uint64_t requests = 0;      // ever made
  std::uint64_t tries = 0;         // of the test at hand, that could not tell

  std::optional<AgentReport> report;  // the latest, without its answer and complaint
  bool agent_lost = false;
  bool has_old_report = false;   // from a backup; nothing is decided until its agent is heard or lost
  std::optional<SeenNode> seen;  // nothing if the scheduler does not have it
  bool was_seen = false;         // ever
  bool is_restored = false;      // from a backup, and not seen since
  std::string obstacle;          // as in Reconciled
  std::vector<std::string> work;
  std::optional<Maintenance> maintenance;  // by our own verb
  bool suspended = false;                  // for any maintenance, or for someone else's hold

  std::uint64_t next_repair = 0;  // among the policy's steps
  std::string boot_before;        // the last repair, or the call for a human
  std::vector<Time> repairs;      // the recent ones
  std::uint64_t repeats = 0;
  std::optional<Time> probation_until;
  std::optional<Time> hold_until;
  std::vector<Finding> waived;  // an operator released it in spite of these

  std::optional<Time> tested;
  std::optional<Time> complained;
  std::optional<Finding> probe_fault;  // a probe or a test found it, and no retest has begun since
  std::optional<double> speed;
  std::optional<Time> speed_at;
  std::optional<SpeedClass> speed_class;
  std::optional<Time> fault_ended;  // the last real one; see standing.h
  std::optional<Time> injected_fault_ended;
  bool in_storm = false;  // its case is one of a storm's, and has needed no repair
  std::optional<Loss> loss;
  std::optional<Ordered> replacement;
  std::optional<Time> failed;        // when its fault began, while that may count towards a storm
  std::optional<Time> gave_up;       // on a test that nobody had asked for
  std::optional<Time> stuck_since;   // something has kept it from being as we want
  std::optional<Time> absent_since;  // from the scheduler, and with no agent
  std::optional<Time> makes_up_for;  // a loss that began then, once the scheduler has it in service
  std::string bundle;                // the path of the evidence for the vendor

  // The scheduler's, or else the agent's; empty if neither has it.
  std::string_view label(std::string_view key) const;
  Labels labels() const;
  // Why nothing is done about it; empty if that is not so.
  std::string suspension() const;
  // What it waits for, in words; empty if nothing.
  std::string waiting_for() const;

  // What is wrong with it now, worst first, without what an operator has waived.
  std::vector<Finding> faults() const;
  bool is_waived(const Finding& fault) const;
  // Whether a probe's canary found a fault among its evidence.
  bool needs_canary() const;
  // Whether a healthy verdict measured all that probes have blamed it for.
  bool is_answered_by(const ProbedNode& verdict) const;
  bool has_agent() const { return report && !agent_lost; }
  bool is_busy() const;
  bool is_held_for_fault() const { return cause == Cause::kFault && hold != Hold::kNone; }
  bool is_replaced() const;
  // Drops why it is out. What counts against it in future stays.
  void clear_case();

  bool operator==(const Node&) const = default;
};

// The check's name in what a probe finds.
inline constexpr std::string_view kProbeCheck = "probe";

// Whether both are about the same check of the same part.
bool same_fault(const Finding& a, const Finding& b);
// "gpu.ecc 0000:9b:00: ... (+2 more)"
std::string headline(const std::vector<Finding>& faults);

}  // namespace backstay::fleet
