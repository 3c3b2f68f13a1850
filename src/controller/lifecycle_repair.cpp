#include <algorithm>

#include "base/text.h"
#include "controller/lifecycle.h"

namespace backstay::fleet {
namespace {

// The policy may have changed since the node's last step.
const RepairStep* step_at(const Turn& turn, std::uint64_t index) {
  return index < turn.policy.repair.steps.size() ? &turn.policy.repair.steps[index] : nullptr;
}

void give_up(Turn& turn, Node& node, const std::string& why) {
  call_human(turn, node, why);
  if (node.report && node.report->gpu_released) turn.ask(node, Request::Kind::kReattach);
}

void step_back(Turn& turn, Node& node, std::string why) {
  turn.move(node, Phase::kQuarantined, Step::kEmpty, std::move(why));
  turn.ask(node, Request::Kind::kReattach);
}

bool may_repair(const Turn& turn, const Node& node) {
  return turn.may_act() && !node.suspended && turn.is_empty(node);
}

// It is counted before it starts, so that no crash can make it run twice.
void run_command(Turn& turn, Node& node) {
  const RepairStep* step = step_at(turn, node.next_repair);
  if (step == nullptr || !may_repair(turn, node)) return step_back(turn, node, "the repair is put off");
  ++node.next_repair;
  node.repairs.push_back(turn.now);
  node.in_storm = false;
  node.boot_before = node.report ? node.report->boot_id : "";
  turn.wait_for(node, Step::kCommand);
  turn.launch({.task = Task::kRepair, .node = node.name, .name = step->name, .command = step->command},
              fmt::format("started the repair \"{}\"", step->name));
}

// A reset would fail under an agent that holds the GPUs. A reboot is the cure for that too.
void skip_to_reboot(Turn& turn, Node& node, const std::string& why) {
  std::uint64_t index = node.next_repair;
  while (step_at(turn, index) != nullptr && !step_at(turn, index)->reboots) ++index;
  if (step_at(turn, index) == nullptr) return give_up(turn, node, why);
  turn.record(AuditRecord::Kind::kNote, &node, fmt::format("{}, so only a reboot can help", why));
  node.next_repair = index;
  run_command(turn, node);
}

void await_boot(Turn& turn, Node& node) {
  if (node.has_agent() && node.report->boot_id != node.boot_before)
    return start_test(turn, node, Phase::kRetest, "it has booted");
  if (!turn.has_waited(node, turn.policy.repair.boot_limit)) return;
  const auto why = fmt::format("it did not boot within {}", format_duration(turn.policy.repair.boot_limit));
  if (step_at(turn, node.next_repair) == nullptr) return give_up(turn, node, why);
  turn.move(node, Phase::kQuarantined, Step::kEmpty, why);
}

// Someone who takes a node over may keep it for weeks, and other repairs wait for its place.
void yield_turn(Turn& turn, Node& node) {
  if (node.step == Step::kCommand || !turn.has_waited(node, turn.policy.repair.boot_limit)) return;
  if (node.step == Step::kRelease) return step_back(turn, node, "the repair is put off");
  start_test(turn, node, Phase::kRetest, "it is retested once action goes on");
}

}  // namespace

void start_repair(Turn& turn, Node& node) {
  const Policy::Repair& repair = turn.policy.repair;
  if (std::erase_if(node.repairs, [&](Time time) { return turn.now - time >= repair.window; }) > 0)
    turn.touch(node);
  const RepairStep* step = step_at(turn, node.next_repair);
  if (step == nullptr) return give_up(turn, node, "every repair has been tried");
  if (node.repairs.size() >= repair.most) {
    return give_up(turn, node,
                   fmt::format("it has had {} within {}", counted(node.repairs.size(), "repair"),
                               format_duration(repair.window)));
  }
  // After a repair that was put off, its agent first takes the GPUs back.
  if (node.request && node.has_agent() && !turn.has_waited(node, turn.policy.tests.time_limit)) return;
  if (turn.census().count(Group::kRepairing) >= repair.at_once) return;
  turn.move(node, Phase::kRepair, Step::kRelease,
            fmt::format("it is empty; the repair is \"{}\"", step->name));
  turn.ask(node, Request::Kind::kReleaseGpu);
}

void advance_repair(Turn& turn, Node& node) {
  if (!turn.policy.enforce) return;
  if (node.suspended) return yield_turn(turn, node);
  const bool is_late = turn.has_waited(node, turn.policy.tests.time_limit);
  if (node.step == Step::kRelease && (is_late || node.agent_lost)) {
    skip_to_reboot(turn, node, "its agent did not answer the request to let go of the GPUs");
  } else if (node.step == Step::kBoot) {
    await_boot(turn, node);
  } else if (node.step == Step::kReattach && is_late) {
    start_test(turn, node, Phase::kRetest, "its agent did not answer the request to find the GPUs again");
  }
}

void take_repair_answer(Turn& turn, Node& node, const Answer& answer) {
  if (node.step == Step::kReattach) return start_test(turn, node, Phase::kRetest, "its repair has ended");
  if (node.step != Step::kRelease) return;
  if (answer.outcome == Answer::Outcome::kPassed) return run_command(turn, node);
  if (answer.outcome != Answer::Outcome::kBusy)
    return skip_to_reboot(turn, node, "its agent could not let go of the GPUs");
  if (++node.tries < kMostTries) return step_back(turn, node, "a process holds a GPU");
  give_up(turn, node, "a process keeps taking a GPU, so it cannot be repaired");
}

// Whatever its exit status: "ssh NODE reboot" fails when it works. The boot and the retest will tell.
void end_repair_command(Turn& turn, Node& node) {
  if (node.step != Step::kCommand) return;
  const RepairStep* step = step_at(turn, node.next_repair - 1);
  const bool goes_on = node.phase == Phase::kRepair;  // or else an operator has quarantined it
  if (goes_on && step != nullptr && step->reboots) return turn.wait_for(node, Step::kBoot);
  turn.wait_for(node, goes_on ? Step::kReattach : Step::kNone);
  turn.ask(node, Request::Kind::kReattach);
}

void miss_repair_command(Turn& turn, Node& node) {
  if (node.step != Step::kCommand || node.phase != Phase::kRepair) return end_repair_command(turn, node);
  --node.next_repair;
  if (!node.repairs.empty()) node.repairs.pop_back();
  if (++node.tries < kMostTries) return step_back(turn, node, "its repair command was not run");
  give_up(turn, node, "its repair command could not be run");
}

}  // namespace backstay::fleet
