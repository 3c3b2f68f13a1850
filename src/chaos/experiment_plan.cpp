#include "chaos/experiment_plan.h"

#include "base/text.h"
#include "view/page.h"

namespace backstay::chaos {
namespace {

Action restart_action(const Fault& fault, const Environment& environment) {
  std::vector<std::string> command{"env"};
  for (const auto& [name, value] : environment) command.push_back(fmt::format("{}={}", name, value));
  command.insert(command.end(), fault.workload.start.begin(), fault.workload.start.end());
  return {.says = "end the job, and start it with the fault's settings",
          .op = run_op(command),
          .undo_says = "end it, and start it without them",
          .undo = {run_op(fault.workload.start)},
          .in_background = true};
}

void add_plan_fault(Page& page, const Experiment& experiment) {
  const Fault& fault = experiment.fault;
  const FaultKind& kind = *find_kind(fault.kind);
  page.field("Fault", fmt::format("{} for {}: {}", fault.kind, span_text(fault.duration), kind.summary));
  for (const auto& [name, words] : fault.parameters)
    page.field("", fmt::format("{}: {}", name, join(words, " ")));
  const bool is_remote = experiment.route.via != Route::Via::kLocal && kind.side == FaultKind::Side::kTarget;
  const auto via = kViaNames.at(static_cast<std::size_t>(experiment.route.via));
  page.field("Target", target_text(fault) + (is_remote ? fmt::format(", through {}", via) : ""));
  if (experiment.is_drawn) page.field("", fmt::format("drawn by --seed {}", experiment.seed));
  page.field("Nature", nature_text(kind.nature));
  if (kind.scope == FaultKind::Scope::kNode)
    page.field("Consent", fmt::format("a line \"{}\" in the node's /etc/backstay/chaos.allow", kind.name));
  if (!kind.caveat.empty()) page.field("Caveat", kind.caveat, Style::kCaution);
}

void add_plan_actions(Page& page, const Experiment& experiment) {
  int number = 0;
  for (const Action& action : planned_actions(experiment)) {
    page.field(fmt::format("Action {}", ++number), action.says);
    page.field("", op_text(action.op), Style::kFaint);
    page.field("  undo", action.undo_says);
    for (const Op& op : action.undo) page.field("", op_text(op), Style::kFaint);
  }
}

void add_plan_safety(Page& page, const Safety& safety) {
  const Limits& limits = safety.limits;
  page.field("Safety", fmt::format("at most {}, {} {} and {}, for {}", counted(safety.nodes, "node"),
                                   limits.processes, limits.processes == 1 ? "process" : "processes",
                                   counted(limits.gpus, "GPU"), span_text(safety.max_duration)));
  page.field("",
             fmt::format("the target undoes it after {} without a word from here", span_text(limits.lease)));
  if (limits.celsius) page.field("", fmt::format("abort if a GPU is above {} C", *limits.celsius));
  if (limits.watts) page.field("", fmt::format("abort if a GPU draws more than {} W", *limits.watts));
  for (const AbortRule& rule : safety.aborts) page.field("", "abort if " + abort_text(rule));
}

void add_plan_responses(Page& page, const Experiment& experiment) {
  for (const Expectation& expected : experiment.expect) {
    page.field(&expected == experiment.expect.data() ? "Expect" : "",
               fmt::format("{} within {}: {}", link_name(expected.link), span_text(expected.within),
                           expectation_text(expected)));
  }
  const PlacementRule& rule = experiment.placement;
  page.field("Placement", placement_text(experiment) +
                              (rule.within > Duration() ? " within " + span_text(rule.within) : ""));
  if (!rule.command.empty()) page.field("", op_text(run_op(rule.command)), Style::kFaint);
}

}  // namespace

std::vector<Action> planned_actions(const Experiment& experiment) {
  const Fault& fault = experiment.fault;
  const FaultKind& kind = *find_kind(fault.kind);
  std::vector<Action> actions = kind.actions(fault, Facts());
  if (kind.fault_environment != nullptr)
    actions.push_back(restart_action(fault, kind.fault_environment(fault, Facts())));
  if (!fault.workload.start.empty()) {
    actions.insert(actions.begin(), {.says = "start the job here, and wait for its steady state",
                                     .op = run_op(fault.workload.start),
                                     .undo_says = "end the job, once the experiment is over",
                                     .in_background = true});
  }
  return actions;
}

std::string experiment_plan_text(const Experiment& experiment, Terminal terminal) {
  Page page(terminal);
  page.paragraph(fmt::format("Plan of {}. Nothing has been changed.", experiment.name), Style::kBold);
  page.blank_line();
  page.field("Steady", fmt::format("{}; waits up to {} for that", steady_text(experiment.steady_state),
                                   span_text(experiment.steady_state.wait)));
  add_plan_fault(page, experiment);
  page.blank_line();
  add_plan_actions(page, experiment);
  page.blank_line();
  add_plan_responses(page, experiment);
  add_plan_safety(page, experiment.safety);
  return page.text();
}

}  // namespace backstay::chaos
