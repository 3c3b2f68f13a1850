#include <algorithm>

#include "controller/lifecycle.h"

namespace backstay::fleet {
namespace {

void make_harmless(Finding& fault) { fault.status = std::min(fault.status, Status::kDegraded); }

}  // namespace

// Since the backup it may have been taken out, or mended and given a job. So it is looked at anew, and no
// work is ended and no repair run for a fault or an order of that time.
void doubt_backup(Turn& turn, Node& node) {
  turn.touch(node);
  node.is_restored = true;
  node.seen.reset();
  node.has_old_report = node.report.has_value();
  node.agent_lost = false;
  if (node.hold != Hold::kNone && turn.policy.enforce) node.probe_fault.reset();
  if (node.probe_fault) make_harmless(*node.probe_fault);
  if (node.cause == Cause::kOperator) node.fatal = false;
  if (!node.has_old_report) end_doubt(node, {});
  if (node.phase != Phase::kRepair) return;
  turn.move(node, Phase::kQuarantined, Step::kEmpty, "its repair is from before the backup");
  turn.ask(node, Request::Kind::kReattach);
}

// What was fatal at the backup is so no longer, unless it is still there or comes back.
void end_doubt(Node& node, const std::vector<Finding>& present) {
  const auto review = [&](Finding& fault) {
    if (!is_among(present, fault)) make_harmless(fault);
  };
  node.has_old_report = false;
  if (node.report) std::ranges::for_each(node.report->faults, review);
  std::ranges::for_each(node.evidence, review);
  std::ranges::stable_sort(node.evidence, std::greater(), &Finding::status);
  if (node.cause != Cause::kOperator)
    node.fatal = node.fatal && std::ranges::count(node.evidence, Status::kFailed, &Finding::status) > 0;
}

// The database that knew why is gone, and the reason may be one that no test would find.
void keep_earlier_hold(Turn& turn, Node& node) {
  close_case(turn, node);
  node.cause = Cause::kOperator;
  node.reason = "an earlier controller took it out, and this one does not know why";
  turn.hold(node, Hold::kOut);
  turn.move(node, Phase::kQuarantined, Step::kNone, node.reason);
}

}  // namespace backstay::fleet
