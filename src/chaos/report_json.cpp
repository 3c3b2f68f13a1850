#include <cmath>

#include "chaos/report.h"
#include "chaos/report_words.h"

namespace backstay::chaos {
namespace {

void report_number(JsonWriter& json, std::string_view key, std::optional<double> value) {
  json.key(key).number(value.value_or(std::nan("")));
}

void report_time(JsonWriter& json, std::string_view key, std::optional<Time> time) {
  json.key(key).string_or_null(time ? format_time(*time) : "");
}

void report_hits(JsonWriter& json, const std::optional<Hits>& hits) {
  json.key("hits");
  if (!hits) {
    json.null();
    return;
  }
  json.begin_object().key("count").integer(hits->count).key("of").string(hits->of);
  json.key("detail").string_or_null(hits->detail).end_object();
}

void report_fault(JsonWriter& json, const Fault& fault, const Timeline& timeline) {
  const FaultKind* kind = find_kind(fault.kind);
  json.key("fault").begin_object().key("kind").string(fault.kind).key("node").string(fault.node);
  json.key("target").string(target_text(fault));
  json.key("nature").string(nature_name(kind != nullptr ? kind->nature : FaultKind::Nature::kPhysical));
  json.key("caveat").string_or_null(kind != nullptr ? kind->caveat : "");
  json.key("notes").strings(timeline.prepared.survey.notes);
  const auto& heat = timeline.fault.heat;
  report_number(json, "max_celsius", heat ? std::optional(heat->celsius) : std::nullopt);
  report_number(json, "max_watts", heat ? std::optional(heat->watts) : std::nullopt);
  json.end_object();
}

void report_links(JsonWriter& json, const std::vector<LinkResult>& links) {
  json.key("links").begin_array();
  for (const LinkResult& link : links) {
    json.begin_object().key("link").string(link_name(link.link)).key("what").string(link.what);
    json.key("state").string(name_of_link_state(link.state));
    write_seconds(json, "after_s", link.after);
    write_seconds(json, "within_s", link.within);
    json.key("detail").string_or_null(link.detail).end_object();
  }
  json.end_array();
}

void report_impact(JsonWriter& json, const Impact& impact) {
  json.key("impact").begin_object().key("harm").string(kHarmNames.at(static_cast<std::size_t>(impact.harm)));
  report_number(json, "worst", impact.worst);
  report_number(json, "depth", impact.depth);
  const bool is_known = impact.harm != Impact::Harm::kUnknown;
  write_seconds(json, "length_s", is_known ? std::optional(impact.length) : std::nullopt);
  write_seconds(json, "stopped_s", is_known ? std::optional(impact.stopped) : std::nullopt);
  write_seconds(json, "lost_s", impact.lost);
  write_seconds(json, "time_to_recover_s", impact.time_to_recover);
  json.end_object();
}

void report_blind_spot(JsonWriter& json, const std::optional<BlindSpot>& spot) {
  json.key("blind_spot");
  if (spot) {
    json.begin_object().key("says").string(spot->says).key("rule").string_or_null(spot->rule).end_object();
  } else {
    json.null();
  }
}

void report_measure(JsonWriter& json, const Measure& measure, const Timeline& timeline) {
  json.key("steady_state").begin_object().key("measure").string(measure_text(measure));
  report_number(json, "baseline", timeline.baseline);
  json.key("readings").begin_array();
  for (const MeasureReading& reading : timeline.readings) {
    report_time(json.begin_object(), "time", reading.at);
    report_number(json, "value", reading.value);
    if (!reading.value) json.key("why").string(reading.why);
    json.end_object();
  }
  json.end_array().end_object();
}

void report_times(JsonWriter& json, const Timeline& timeline) {
  report_time(json, "started", timeline.started);
  report_time(json, "injected", timeline.injected);
  report_time(json, "undone", timeline.undone);
  report_time(json, "finished", timeline.finished);
}

}  // namespace

void write_seconds(JsonWriter& json, std::string_view key, std::optional<Duration> duration) {
  using std::chrono::milliseconds;
  json.key(key).number(duration
                           ? static_cast<double>(std::chrono::round<milliseconds>(*duration).count()) / 1000
                           : std::nan(""));
}

void write_outcome(JsonWriter& json, const Outcome& outcome) {
  const Experiment& experiment = outcome.experiment;
  const Timeline& timeline = outcome.timeline;
  json.begin_object().key("schema").string("backstay.chaos/1").key("name").string(experiment.name);
  json.key("verdict").string(name_of_verdict(outcome.verdict)).key("reason").string_or_null(outcome.reason);
  json.key("failed_link").string_or_null(outcome.failed_link ? link_name(*outcome.failed_link) : "");
  json.key("left_behind").strings(timeline.fault.left_behind);
  json.key("id").string(experiment.id).key("file").string(experiment.file);
  // As text, since many readers of JSON round numbers of 64 bits.
  json.key("seed").string_or_null(experiment.is_drawn ? std::to_string(experiment.seed) : "");
  report_times(json, timeline);
  report_fault(json, experiment.fault, timeline);
  report_hits(json, timeline.fault.hits);
  report_links(json, outcome.links);
  report_impact(json, outcome.impact);
  report_blind_spot(json, outcome.blind_spot);
  json.key("placement").begin_object().key("before").strings(timeline.placed_before);
  json.key("after").strings(timeline.placed_after).end_object();
  json.key("job_output").string_or_null(timeline.job_output);
  report_measure(json, experiment.steady_state.measure, timeline);
  json.end_object();
}

std::string outcome_json(const Outcome& outcome) {
  JsonWriter json;
  write_outcome(json, outcome);
  return json.finish();
}

}  // namespace backstay::chaos
