#include <algorithm>

#include "base/text.h"
#include "chaos/processes.h"
#include "chaos/tally.h"
#include "chaos/workload_kinds.h"
#include "os/deadline.h"
#include "os/files.h"
#include "os/interrupt.h"

namespace backstay::chaos {
namespace {

constexpr Duration kTimeToStop = std::chrono::seconds(2);
// A peer may have entered the collective, and started its clock, a little before the rank was stopped.
constexpr double kShareOfTimeout = 0.9;

// SIGNAL PROCESSES SCRATCH. One that ended by itself since the look must not count as killed.
Result<void> run_kill_ranks(std::span<const std::string> arguments) {
  if (auto given = need_op_arguments(arguments, 3); !given) return given;
  std::vector<std::string> alive;
  for (const auto id : split(arguments[1], ','))
    if (!still_running(id).empty()) alive.emplace_back(id);
  if (alive.empty()) return {};
  if (auto sent = carry_out(signal_op(arguments[0], join(alive, ","))); !sent) return sent;
  return write_file(arguments[2] + "/signalled", join(alive, ","));
}

Result<Hits> count_killed_ranks(const Fault& /*fault*/, const Facts& facts) {
  const std::string ids = read_file(facts.scratch() + "/signalled").value_or("");
  const std::size_t signalled = ids.empty() ? 0 : split(ids, ',').size();
  return Hits{.count = signalled - still_running(ids).size(), .of = "processes ended"};
}

// PROCESSES SCRATCH. It counts at once, since a launcher may soon kill what hangs.
Result<void> run_freeze_ranks(std::span<const std::string> arguments) {
  if (auto given = need_op_arguments(arguments, 2); !given) return given;
  if (auto sent = carry_out(signal_op("STOP", arguments[0])); !sent) return sent;
  return write_tally(arguments[1], count_stopped(arguments[0], kTimeToStop));
}

Result<Hits> count_frozen_ranks(const Fault& /*fault*/, const Facts& facts) {
  Hits hits = read_tally(facts, "processes stopped");
  hits.count = std::max<std::uint64_t>(hits.count, count_stopped(facts["processes"]));
  return hits;
}

// PROCESSES STOPPED RUNNING SCRATCH
Result<void> run_slow_ranks(std::span<const std::string> arguments) {
  if (auto given = need_op_arguments(arguments, 4); !given) return given;
  const std::string& ids = arguments[0];
  for (std::uint64_t pauses = 0; !interrupted() && !still_running(ids).empty();) {
    if (auto sent = carry_out(signal_op("STOP", ids)); !sent) return sent;
    pause_for(argument_duration(arguments[1]));
    pauses += count_stopped(ids);
    if (auto sent = carry_out(signal_op("CONT", ids)); !sent) return sent;
    const Deadline next(argument_duration(arguments[2]));
    if (auto written = write_tally(arguments[3], pauses); !written) return written;
    pause_for(next.left());
  }
  return {};
}

// PROCESSES TIMEOUT SCRATCH
Result<void> run_hold_rank(std::span<const std::string> arguments) {
  if (auto given = need_op_arguments(arguments, 3); !given) return given;
  const Duration timeout = argument_duration(arguments[1]);
  if (auto sent = carry_out(signal_op("STOP", arguments[0])); !sent) return sent;
  const Deadline enough(std::chrono::duration_cast<Duration>(timeout * kShareOfTimeout));
  while (count_stopped(arguments[0], kTimeToStop) > 0 && !interrupted()) {
    if (enough.passed()) return write_tally(arguments[2], 1);
    pause_for(std::chrono::milliseconds(20));
  }
  return write_tally(arguments[2], 0, "The rank was ended or woken before a collective could time out.");
}

Action stopping_action(std::string says, Op op, const Facts& facts, bool in_background) {
  return {.says = std::move(says),
          .op = std::move(op),
          .undo_says = "let it go on",
          .undo = {signal_op("CONT", facts["processes"])},
          .in_background = in_background};
}

std::vector<Action> freeze_rank_actions(const Fault& fault, const Facts& facts) {
  return {stopping_action("stop " + aimed_at_text(fault, facts),
                          {"workload.freeze", {facts["processes"], facts.scratch()}}, facts, false)};
}

Duration pause_of_period(const Fault& fault) {
  return std::chrono::duration_cast<Duration>(fault.length("period") * fault.share("by"));
}

Result<void> check_duty_cycle(const Fault& fault) {
  if (fault.share("by") >= 1) return fail("by: must be under 100%; workload.freeze stops a rank altogether");
  const Duration pause = pause_of_period(fault);
  if (std::min(pause, fault.length("period") - pause) >= std::chrono::milliseconds(1)) return {};
  return fail("by and period: the rank must stop, and run, for at least 1ms of each period");
}

std::vector<Action> slow_rank_actions(const Fault& fault, const Facts& facts) {
  const std::string stopped = duration_argument(pause_of_period(fault));
  const std::string running = duration_argument(fault.length("period") - pause_of_period(fault));
  return {stopping_action(
      fmt::format("stop {} for {} in every {}", aimed_at_text(fault, facts), stopped, fault.text("period")),
      {"workload.slow", {facts["processes"], stopped, running, facts.scratch()}}, facts, true)};
}

Result<void> check_collective_timeout(const Fault& fault) {
  if (!fault.workload.rank) return fail("needs workload.rank: the one that the others are to wait for");
  if (fault.duration > fault.length("timeout")) return {};
  return fail("the duration must be longer than the timeout, {}", fault.text("timeout"));
}

std::vector<Action> hold_rank_actions(const Fault& fault, const Facts& facts) {
  return {stopping_action(
      fmt::format("hold {} back for more than {}", aimed_at_text(fault, facts), fault.text("timeout")),
      {"workload.hold", {facts["processes"], duration_argument(fault.length("timeout")), facts.scratch()}},
      facts, true)};
}

// What the four have in common.
FaultKind aimed_at_ranks(FaultKind kind) {
  kind.scope = FaultKind::Scope::kOwnCheck;
  kind.parameters.push_back({.name = "children",
                             .type = Parameter::Type::kFlag,
                             .help = "Also strike what the rank has started, as under a wrapper script",
                             .otherwise = "false"});
  kind.needs_workload = true;
  kind.look = [](const Fault& fault, Survey& survey) {
    survey.glyphs = {"job."};  // a fault of the hardware in the meantime is real
    return aim_at_ranks(fault, survey);
  };
  return kind;
}

}  // namespace

Family workload_signals() {
  using Type = Parameter::Type;
  const FaultKind kill{
      .name = "workload.kill",
      .summary = "Kill a rank",
      .parameters =
          {{.name = "signal", .help = "What to send", .otherwise = "KILL", .choices = {"KILL", "TERM"}}},
      .actions = [](const Fault& fault,
                    const Facts& facts) { return std::vector{kill_ranks_action(fault, facts)}; },
      .hits = count_killed_ranks};
  const FaultKind freeze{.name = "workload.freeze",
                         .summary = "Stop a rank, as if it hung",
                         .actions = freeze_rank_actions,
                         .hits = count_frozen_ranks};
  const FaultKind slow{
      .name = "workload.slow",
      .summary = "Make a rank a straggler",
      .caveat = "Work that is already queued on a GPU goes on during a pause.",
      .parameters = {{"by", Type::kShare, "The share of the time for which it is stopped", "30%"},
                     {"period", Type::kDuration, "From one pause to the next", "100ms"}},
      .check = check_duty_cycle,
      .actions = slow_rank_actions,
      .hits = [](const Fault&, const Facts& facts) -> Result<Hits> { return read_tally(facts, "pauses"); }};
  const FaultKind hold{.name = "workload.collective-timeout",
                       .summary = "Hold a rank back until the others' collective times out",
                       .parameters = {{"timeout", Type::kDuration, "The job's timeout for a collective", "",
                                       Parameter::Need::kRequired}},
                       .check = check_collective_timeout,
                       .actions = hold_rank_actions,
                       .hits = [](const Fault&, const Facts& facts) -> Result<Hits> {
                         return read_tally(facts, "ranks held for the timeout");
                       }};
  return {.kinds = {aimed_at_ranks(kill), aimed_at_ranks(freeze), aimed_at_ranks(slow), aimed_at_ranks(hold)},
          .ops = {{"workload.kill", run_kill_ranks},
                  {"workload.freeze", run_freeze_ranks},
                  {"workload.slow", run_slow_ranks},
                  {"workload.hold", run_hold_rank}}};
}

}  // namespace backstay::chaos
