#include <algorithm>
#include <utility>

#include "base/text.h"
#include "controller/lifecycle.h"

namespace backstay::fleet {
namespace {

void take_answer(Turn& turn, Node& node, const Answer& answer, bool is_latest) {
  if (!node.request || node.request->id != answer.id) return;
  const auto text = fmt::format("its agent's answer to {}: {}{}{}",
                                Request::kKindNames.at(static_cast<std::size_t>(node.request->kind)),
                                Answer::kOutcomeNames.at(static_cast<std::size_t>(answer.outcome)),
                                answer.detail.empty() ? "" : "; ", answer.detail);
  turn.record(AuditRecord::Kind::kRequest, &node, text).evidence = answer.faults;
  node.request.reset();
  // An agent lets go only for a time, so it may have taken the GPUs back since.
  if (!is_latest && node.step == Step::kRelease && answer.outcome == Answer::Outcome::kPassed)
    return turn.ask(node, Request::Kind::kReleaseGpu);
  node.phase == Phase::kRepair ? take_repair_answer(turn, node, answer)
                               : take_test_answer(turn, node, answer);
}

void take_complaint(Turn& turn, Node& node, const Complaint& complaint) {
  const auto text = fmt::format("{} reported it: {}",
                                complaint.job.empty() ? "a job" : "job " + complaint.job, complaint.text);
  turn.record(AuditRecord::Kind::kComplaint, &node, text);
  const bool is_too_soon =
      node.complained && turn.now - *node.complained < turn.policy.tests.between_complaints;
  if (node.cause != Cause::kNone || is_too_soon) return;
  node.complained = turn.now;
  if (!turn.policy.enforce) {
    turn.record(AuditRecord::Kind::kNote, &node, "it would be retested once it is idle");
    return;
  }
  node.cause = Cause::kComplaint;
  node.reason = text;
  turn.move(node, Phase::kSuspect, Step::kEmpty, "it stays in service, and is retested once it is idle");
}

void record_past_faults(Turn& turn, const Node& node, const AgentReport& report) {
  std::vector<Finding> fresh = report.faults;
  std::erase_if(fresh,
                [&](const Finding& fault) { return node.report && is_among(node.report->faults, fault); });
  if (fresh.empty()) return;
  AuditRecord& entry =
      turn.record(AuditRecord::Kind::kFault, &node,
                  fmt::format("reported late, from {}: {}", format_time(report.time), headline(fresh)));
  entry.injected = std::ranges::all_of(fresh, &Finding::injected);
  entry.evidence = std::move(fresh);
}

// A verdict comes when the whole probe has ended, which may be some rounds after the one that felt the fault.
bool may_have_felt_a_drill(const Node& node, const ProbedNode& verdict, Time now) {
  // No drill makes a sound node compute wrong numbers.
  if (verdict.glyph == "fabric.wrong_data" || verdict.glyph == "gpu.wrong_result") return false;
  constexpr std::chrono::minutes kProbeLasts{15};
  return node.report && node.report->drill_end >= now - kProbeLasts;
}

void blame(Turn& turn, Node& node, const ProbedNode& verdict) {
  const Finding fault{.status = verdict.status,
                      .detail = verdict.detail,
                      .glyph = verdict.glyph,
                      .injected = may_have_felt_a_drill(node, verdict, turn.now),
                      .name = std::string(kProbeCheck),
                      .since = turn.now};
  if (node.is_waived(fault)) return;
  node.probe_fault = fault;
  // Faults are not looked at during a repair, but the retest must include a probe.
  if (node.phase == Phase::kRepair) add_evidence(turn, node, {fault});
}

std::string task_text(const TaskEnded& ended) {
  const auto task = kTaskNames.at(static_cast<std::size_t>(ended.task));
  std::string text = fmt::format(
      "the {} {}", ended.task == Task::kBundle ? std::string(task) : fmt::format("{} command", task),
      ended.succeeded ? (ended.task == Task::kBundle ? "is written" : "succeeded") : "failed");
  const std::string& more = ended.result.empty() ? ended.detail : ended.result;
  return more.empty() ? text : fmt::format("{}: {}", text, more);
}

}  // namespace

void take_in(Turn& turn, Node& node, const Reported& reported) {
  const AgentReport& report = reported.report;
  turn.touch(node);
  if (std::exchange(node.agent_lost, false))
    turn.record(AuditRecord::Kind::kNote, &node, "its agent reports again");
  if (node.has_old_report && reported.latest) end_doubt(node, report.faults);
  if (node.report && node.report->stream == report.stream && node.report->sequence >= report.sequence) return;
  if (!reported.latest) record_past_faults(turn, node, report);
  // Faults that came and went while it could not reach us open no case.
  if (node.evidence.empty() && !turn.is_stopped())
    note_end_of_faults(node, node.faults(), std::min(report.time, turn.now));
  node.report = report;
  node.report->answer.reset();
  node.report->complaint.reset();
  // A waiver lasts as long as its fault. An agent that cannot tell has not seen the fault go.
  if (report.status != Status::kUnknown) {
    std::erase_if(node.waived, [&](const Finding& fault) {
      return !is_of_probe(fault) && !is_among(report.faults, fault);
    });
  }
  if (report.answer) take_answer(turn, node, *report.answer, reported.latest);
  if (report.complaint) take_complaint(turn, node, *report.complaint);
}

void take_in(Turn& turn, Node& node, const AgentLost& /*lost*/) {
  if (!node.has_agent()) return;
  node.agent_lost = true;
  if (node.has_old_report) end_doubt(node, {});
  turn.touch(node);
  turn.record(AuditRecord::Kind::kNote, &node, "its agent has stopped reporting");
}

void take_in(Turn& turn, Node& node, const Seen& seen) {
  if (node.seen && !seen.node) turn.record(AuditRecord::Kind::kNote, &node, "the scheduler no longer has it");
  const bool is_first = !node.seen && !node.was_seen;
  node.seen = seen.node;
  turn.touch(node);
  if (!node.seen) return;
  node.was_seen = true;
  const bool was_restored = std::exchange(node.is_restored, false);
  // Its agent may have been first, with a fault or a complaint, so its phase does not tell.
  if (!turn.has_scheduler || (!is_first && !was_restored)) return;
  // Any other node that we hold must pass a test before it returns.
  const bool returns_untested =
      node.hold == Hold::kNone || node.phase == Phase::kSpare || node.step == Step::kHold;
  if (node.seen->hold != Hold::kNone && returns_untested) return keep_earlier_hold(turn, node);
  if (is_first && node.hold == Hold::kNone) claim_replacement(turn, node);
}

void take_in(Turn& turn, Node& node, const Acted& acted) {
  if (!acted.did.empty())
    turn.record(AuditRecord::Kind::kScheduler, &node, join(acted.did, ", ")).evidence = node.evidence;
  if (!acted.obstacle.empty() && acted.obstacle != node.obstacle)
    turn.record(AuditRecord::Kind::kScheduler, &node, fmt::format("not done yet: {}", acted.obstacle));
  node.obstacle = acted.obstacle;
  node.work = acted.work;
  turn.touch(node);
}

void take_in(Turn& turn, Node& node, const TaskEnded& ended) {
  turn.record(AuditRecord::Kind::kTask, &node, task_text(ended));
  turn.touch(node);
  if (ended.task == Task::kRepair)
    ended.ran ? end_repair_command(turn, node) : miss_repair_command(turn, node);
  if (ended.task == Task::kReplacement) end_order_command(turn, node, ended);
  if (ended.task == Task::kBundle && ended.succeeded) node.bundle = ended.result;
}

void take_in(Turn& turn, Node& node, const Probed& probed) {
  const ProbedNode& verdict = probed.verdict;
  turn.touch(node);
  if (verdict.speed) note_speed(node, *verdict.speed, turn.now);
  if (verdict.status == Status::kHealthy && !node.is_answered_by(verdict)) return;
  if (is_fault(verdict.status)) {
    blame(turn, node, verdict);
  } else if (verdict.status == Status::kHealthy) {
    std::erase_if(node.waived, is_of_probe);
    if (node.probe_fault && is_of_probe(*node.probe_fault)) node.probe_fault.reset();
  }
  if (node.step == Step::kFabric) take_fabric_verdict(turn, node, verdict);
}

void take_in(Turn& turn, Node& node, const Started& /*started*/) {
  if (node.step == Step::kCommand) {
    turn.record(AuditRecord::Kind::kTask, &node,
                "the controller stopped during the repair command, which is not run again");
    end_repair_command(turn, node);
  }
  if (node.replacement && node.replacement->state == Ordered::State::kRunning) {
    turn.record(AuditRecord::Kind::kTask, &node,
                "the controller stopped during the replacement command, which is not run again");
    end_order_command(turn, node, {.succeeded = true});
  }
  if (node.phase == Phase::kNeedsHuman && node.bundle.empty())
    turn.launch({.task = Task::kBundle, .node = node.name}, "gathering the evidence for the vendor");
  if (node.step == Step::kNone && !node.stuck_since) return;
  node.step_since = turn.now;
  if (node.stuck_since) node.stuck_since = turn.now;
  turn.touch(node);
}

}  // namespace backstay::fleet
