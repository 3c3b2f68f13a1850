#include <cmath>

#include "chaos/experiment_plan.h"
#include "formats/json_writer.h"

namespace backstay::chaos {
namespace {

// The writer gives null for what is not finite.
void plan_number(JsonWriter& json, std::string_view key, std::optional<double> value) {
  json.key(key).number(value.value_or(NAN));
}

void plan_seconds(JsonWriter& json, std::string_view key, std::optional<Duration> length) {
  json.key(key).number(length ? std::chrono::duration<double>(*length).count() : NAN);
}

void plan_measure(JsonWriter& json, const Measure& measure) {
  if (measure.source == Measure::Source::kCommand) {
    json.key("command").strings(measure.command);
  } else {
    json.key(measure.source == Measure::Source::kPromql ? "promql" : "run_log").string(measure.text);
  }
  plan_seconds(json, "rate_s", measure.rate);
  plan_seconds(json, "every_s", measure.every);
}

void plan_steady_state(JsonWriter& json, const SteadyState& steady) {
  json.key("steady_state").begin_object().key("says").string(steady_text(steady));
  plan_measure(json, steady.measure);
  plan_number(json, "at_least", steady.bounds.at_least);
  plan_number(json, "at_most", steady.bounds.at_most);
  plan_number(json, "within", steady.within);
  plan_seconds(json, "hold_s", steady.hold);
  plan_seconds(json, "wait_s", steady.wait);
  plan_seconds(json, "lag_s", steady.measure.lag);
  json.end_object();
}

void plan_workload(JsonWriter& json, const Workload& workload) {
  json.key("workload");
  if (!workload.is_given()) {
    json.null();
    return;
  }
  json.begin_object().key("start").strings(workload.start).key("pid_file").string_or_null(workload.pid_file);
  json.key("command").string_or_null(workload.command).key("slurm_job").string_or_null(workload.slurm_job);
  json.key("pod").string_or_null(workload.pod).key("rank");
  (workload.rank ? json.integer(*workload.rank) : json.null()).end_object();
}

void plan_parameters(JsonWriter& json, const Fault& fault, const FaultKind& kind) {
  json.key("parameters").begin_object();
  for (const Parameter& parameter : kind.parameters) {
    if (!fault.has(parameter.name)) continue;
    json.key(parameter.name);
    parameter.type == Parameter::Type::kWords ? json.strings(fault.words(parameter.name))
                                              : json.string(fault.text(parameter.name));
  }
  json.end_object();
}

void plan_fault(JsonWriter& json, const Fault& fault, const Route& route) {
  const FaultKind& kind = *find_kind(fault.kind);
  json.key("fault").begin_object().key("kind").string(fault.kind);
  json.key("nature").string(nature_name(kind.nature));
  json.key("caveat").string_or_null(kind.caveat).key("node").string(fault.node);
  json.key("via").string(kViaNames.at(static_cast<std::size_t>(route.via)));
  json.key("through").string_or_null(route.through).key("sudo").boolean(route.sudo);
  plan_seconds(json, "duration_s", fault.duration);
  plan_workload(json, fault.workload);
  plan_parameters(json, fault, kind);
  json.end_object();
}

void plan_expectations(JsonWriter& json, const std::vector<Expectation>& expect) {
  json.key("expect").begin_array();
  for (const Expectation& expected : expect) {
    const auto by = static_cast<std::size_t>(expected.by);
    json.begin_object().key("link").string(link_name(expected.link));
    plan_seconds(json, "within_s", expected.within);
    json.key("by").string(by < kExpectationKeys.size() ? kExpectationKeys.at(by) : "steady_state");
    json.key("says").string(expectation_text(expected)).end_object();
  }
  json.end_array();
}

void plan_abort_rule(JsonWriter& json, const AbortRule& rule) {
  plan_measure(json.begin_object(), rule.measure);
  plan_number(json, "below", rule.safe.at_least);
  plan_number(json, "above", rule.safe.at_most);
  plan_seconds(json, "for_s", rule.lasting);
  json.end_object();
}

void plan_safety(JsonWriter& json, const Safety& safety) {
  json.key("safety").begin_object().key("blast_radius").begin_object().key("nodes").integer(safety.nodes);
  json.key("processes").integer(safety.limits.processes).key("gpus").integer(safety.limits.gpus).end_object();
  plan_seconds(json, "max_duration_s", safety.max_duration);
  plan_number(json, "max_temperature", safety.limits.celsius);
  plan_number(json, "max_power", safety.limits.watts);
  plan_seconds(json, "lease_s", safety.limits.lease);
  json.key("abort").begin_array();
  for (const AbortRule& rule : safety.aborts) plan_abort_rule(json, rule);
  json.end_array().end_object();
}

void plan_placement(JsonWriter& json, const PlacementRule& rule) {
  const bool avoids = rule.wants == PlacementRule::Wants::kAvoidance;
  json.key("placement").begin_object().key("avoids_node").boolean(avoids).key("unchanged").boolean(!avoids);
  json.key("command").strings(rule.command);
  plan_seconds(json, "within_s", avoids ? std::optional(rule.within) : std::nullopt);
  json.end_object();
}

void plan_actions(JsonWriter& json, const std::vector<Action>& actions) {
  json.key("actions").begin_array();
  for (const Action& action : actions) {
    json.begin_object().key("says").string(action.says).key("does").string(op_text(action.op));
    json.key("undo_says").string(action.undo_says).key("undo").begin_array();
    for (const Op& op : action.undo) json.string(op_text(op));
    json.end_array().end_object();
  }
  json.end_array();
}

}  // namespace

std::string experiment_plan_json(const Experiment& experiment) {
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.chaos-plan/1").key("name").string(experiment.name);
  experiment.is_drawn ? json.key("seed").integer(experiment.seed) : json.key("seed").null();
  json.key("prometheus").string_or_null(experiment.prometheus.url);
  plan_steady_state(json, experiment.steady_state);
  plan_fault(json, experiment.fault, experiment.route);
  plan_expectations(json, experiment.expect);
  plan_safety(json, experiment.safety);
  plan_placement(json, experiment.placement);
  plan_actions(json, planned_actions(experiment));
  return json.end_object().finish();
}

}  // namespace backstay::chaos
