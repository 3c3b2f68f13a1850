#include <cmath>

#include "formats/json_writer.h"
#include "planning/plan_views.h"

namespace backstay::planning {
namespace {

void number_or_null(JsonWriter& json, std::optional<double> value) { json.number(value.value_or(NAN)); }

void write(JsonWriter& json, const Spread& spread) {
  json.begin_object().key("mean").number(spread.mean).key("standard_error").number(spread.standard_error);
  json.key("p5").number(spread.p5).key("median").number(spread.median).key("p95").number(spread.p95);
  json.end_object();
}

void write_members(JsonWriter& json, const Simulated& simulated) {
  write(json.key("goodput"), simulated.goodput);
  write(json.key("failures"), simulated.faults);
  number_or_null(json.key("work_lost_s"), simulated.work_lost_s);
  number_or_null(json.key("recovery_s"), simulated.recovery_s);
}

void write(JsonWriter& json, const Simulated& simulated) {
  write_members(json.begin_object(), simulated);
  json.end_object();
}

void write_own_interval(JsonWriter& json, const PlanInputs& inputs) {
  if (!inputs.own_interval_s) {
    json.null();
    return;
  }
  const double interval_s = *inputs.own_interval_s;
  json.begin_object().key("interval_s").number(interval_s).key("goodput");
  number_or_null(
      json, interval_s < inputs.flush_s ? std::nullopt : std::optional(goodput_at(inputs.job(), interval_s)));
  json.end_object();
}

void write_approximations(JsonWriter& json, const JobModel& job) {
  json.begin_object().key("young_interval_s").number(young_interval_s(job));
  json.key("daly_interval_s").number(daly_interval_s(job));
  json.key("meta_ettr").number(meta_ettr(job, young_interval_s(job))).end_object();
}

void write(JsonWriter& json, const SpareChoice& choice) {
  json.begin_object().key("count").integer(choice.best.spares).key("cost_each_usd").number(choice.cost_each);
  json.key("curve").begin_array();
  for (const SpareChoice::Point& point : choice.curve) {
    json.begin_object().key("spares").integer(point.spares).key("goodput").number(point.goodput);
    json.key("last_saves_usd").number(point.last_saves).key("net_usd").number(point.net).end_object();
  }
  json.end_array().end_object();
}

void write(JsonWriter& json, const Standby& site) {
  json.begin_object().key("cost_usd").number(site.cost).key("net_usd").number(site.net());
  number_or_null(json.key("break_even_outages_per_year"), site.break_even_outages_per_year);
  json.end_object();
}

void write(JsonWriter& json, const Tier& tier) {
  json.begin_object().key("name").string(tier.name).key("label").string(tier.label);
  write_members(json, tier.simulated);
  json.key("outage_recovery_s").number(tier.outage_recovery_s());
  json.key("cost_usd").number(tier.cost).key("net_usd").number(tier.net).end_object();
}

void write_comparison(JsonWriter& json, const Plan& plan) {
  const Comparison& all = plan.comparison;
  json.key("simulation").begin_object();
  json.key("model").string(kFailureModelNames[static_cast<std::size_t>(plan.failures)]);
  json.key("runs").integer(plan.runs).key("seed").integer(plan.inputs.seed);
  write_members(json.key("duration_s").number(plan.simulated_s), all.at_hand);
  write(json.end_object().key("spares"), all.spares);
  write_members(json.key("shrinking").begin_object(), all.shrinking);
  json.key("net_usd").number(plan.shrinking_gains()).end_object().key("standby").begin_object();
  for (const Standby& site : all.standbys) write(json.key(site.name), site);
  json.end_object().key("tiers").begin_array();
  for (const Tier& tier : all.tiers) write(json, tier);
  json.end_array();
}

void write(JsonWriter& json, const Backtest& check) {
  write_json(json.begin_object().key("faults"), check.fit);
  json.key("nodes").integer(check.nodes).key("duration_s").number(check.duration_s);
  json.key("checkpoint_interval_s").number(check.interval_s).key("goodput").number(check.formula_goodput);
  write(json.key("predicted_goodput"), check.predicted);
  write(json.key("replayed_goodput"), check.replayed);
  json.key("holds").boolean(check.holds()).end_object();
}

void write_history(JsonWriter& json, const Plan& plan) {
  if (!plan.history) {
    json.null();
    return;
  }
  write_json(json.begin_object().key("statistics"), plan.inputs.history->statistics);
  write(json.key("fitted"), plan.history->fitted);
  write(json.key("replayed"), plan.history->replayed);
  if (plan.history->halves) {
    write(json.key("halves"), *plan.history->halves);
  } else {
    json.key("halves").null();
  }
  json.end_object();
}

void write(JsonWriter& json, const PlanInputs& inputs) {
  json.begin_object().key("nodes").integer(inputs.nodes).key("gpus_per_node").integer(inputs.gpus_per_node);
  json.key("node_mtbf_s").number(inputs.process.node_mtbf_seconds);
  json.key("checkpoint_pause_s").number(inputs.pause_s).key("checkpoint_flush_s").number(inputs.flush_s);
  json.key("checkpoint_bytes").number(inputs.checkpoint_bytes).key("restart_s").number(inputs.restart_s);
  json.key("repair_s").number(inputs.process.mean_repair_seconds).key("duration_s").number(inputs.duration_s);
  json.key("price_usd").number(inputs.price_per_gpu_hour).key("assumed").begin_array();
  for (const Defaulted& input : inputs.defaulted) json.string(input.option);
  json.end_array().end_object();
}

void write(JsonWriter& json, const Assumptions& assumed) {
  json.begin_object();
  for (std::size_t i = 0; i < kAssumptions.size(); ++i) {
    const AssumptionSpec& spec = kAssumptions[i];
    json.key(spec.key).begin_object().key("value").number(assumed.*spec.field);
    json.key("source").string(assumed.stated[i].given ? "given" : spec.source).end_object();
  }
  json.end_object();
}

}  // namespace

std::string to_json(const Plan& plan) {
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.plan/1");
  json.key("checkpoint_interval_s").number(plan.interval_s).key("goodput").number(plan.goodput);
  json.key("expected_failures").number(plan.expected_failures);
  json.key("job_mtbf_s").number(plan.inputs.job().mtbf_s).key("bill_usd").number(plan.inputs.bill());
  write_approximations(json.key("approximations"), plan.inputs.job());
  write_own_interval(json.key("own_interval"), plan.inputs);
  write_comparison(json, plan);
  write_history(json.key("history"), plan);
  write(json.key("inputs"), plan.inputs);
  write(json.key("assumptions"), plan.inputs.assumed);
  return json.key("warnings").strings(plan.warnings).end_object().finish();
}

}  // namespace backstay::planning
