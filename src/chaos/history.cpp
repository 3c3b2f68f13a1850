#include "chaos/history.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "chaos/report.h"
#include "chaos/report_words.h"
#include "formats/json.h"
#include "logs/stamps.h"

namespace backstay::chaos {
namespace {

constexpr std::string_view kHistorySchema = "backstay.chaos-history/1";
constexpr double kLongestPastSeconds = 1e9;

std::map<Link, Duration> past_link_times(const std::vector<LinkResult>& links) {
  std::map<Link, Duration> times;
  for (const LinkResult& link : links)
    times[link.link] = std::max(times[link.link], link.after.value_or(Duration(0)));
  for (const LinkResult& link : links) {
    if (!link.after) times.erase(link.link);
  }
  return times;
}

std::optional<Duration> past_duration(const Json& value) {
  const auto seconds = value.kind == Json::Kind::kNumber ? parse_double(value.text) : std::nullopt;
  if (!seconds || *seconds < 0 || *seconds > kLongestPastSeconds) return std::nullopt;
  return std::chrono::round<Duration>(std::chrono::duration<double>(*seconds));
}

void read_past_times(const Json& json, PastRun& run) {
  run.time_to_recover = past_duration(json["time_to_recover_s"]);
  for (std::size_t i = 0; i < kLinkNames.size(); ++i) {
    if (const auto after = past_duration(json["links_s"][kLinkNames.at(i)]))
      run.links[static_cast<Link>(i)] = *after;
  }
}

Result<PastRun> read_past_run(const Json& json) {
  const std::string& schema = json["schema"].text;
  if (!schema.starts_with(kHistorySchemaStem)) return fail("it is not a line of a chaos history");
  if (schema != kHistorySchema) return fail("it is {}, and this release reads {}", schema, kHistorySchema);
  Scanner scanner{json["started"].text};
  const auto started = scan_iso_stamp(scanner);
  const auto* const verdict = std::ranges::find(kVerdictNames, json["verdict"].text);
  if (!started || verdict == kVerdictNames.end() || json["name"].text.empty())
    return fail("it lacks a time, a name or a verdict");
  PastRun run{.started = started->time,
              .name = json["name"].text,
              .id = json["id"].text,
              .kind = json["kind"].text,
              .node = json["node"].text,
              .verdict = static_cast<Outcome::Verdict>(verdict - kVerdictNames.begin()),
              .reason = json["reason"].text,
              .has_blind_spot = json["blind_spot"].text == "true"};
  if (run.is_conclusive()) read_past_times(json, run);
  return run;
}

}  // namespace

PastRun past_run_of(const Outcome& outcome) {
  const Experiment& experiment = outcome.experiment;
  PastRun run{.started = std::chrono::floor<std::chrono::seconds>(outcome.timeline.started),
              .name = experiment.name,
              .id = experiment.id,
              .kind = experiment.fault.kind,
              .node = experiment.fault.node,
              .verdict = outcome.verdict,
              .reason = outcome.reason,
              .has_blind_spot = outcome.blind_spot.has_value()};
  if (!run.is_conclusive()) return run;
  run.time_to_recover = outcome.impact.time_to_recover;
  run.links = past_link_times(outcome.links);
  return run;
}

void write_past_run(JsonWriter& json, const PastRun& run) {
  json.begin_object().key("schema").string(kHistorySchema).key("started").string(format_time(run.started));
  json.key("name").string(run.name).key("id").string(run.id).key("kind").string(run.kind);
  json.key("node").string(run.node).key("verdict").string(name_of_verdict(run.verdict));
  json.key("reason").string_or_null(run.reason).key("blind_spot").boolean(run.has_blind_spot);
  write_seconds(json, "time_to_recover_s", run.time_to_recover);
  json.key("links_s").begin_object();
  for (const auto& [link, after] : run.links) write_seconds(json, link_name(link), after);
  json.end_object().end_object();
}

std::string history_line(const PastRun& run) {
  JsonWriter json(JsonWriter::Layout::kOneLine);
  write_past_run(json, run);
  return json.finish();
}

Result<RunHistory> parse_run_history(std::string_view text, std::string_view file) {
  RunHistory history;
  std::set<std::string> ids;  // histories that were joined may overlap
  std::size_t number = 0, passed_over = 0;
  for (const auto line : split(text, '\n')) {
    ++number;
    if (trim(line).empty()) continue;
    auto run = parse_json(line)
                   .map_error([](const Error&) { return Error{"it is not whole JSON"}; })
                   .and_then(read_past_run);
    if (run && (run->id.empty() || ids.insert(run->id).second)) history.runs.push_back(std::move(*run));
    if (!run && passed_over++ == 0)
      history.warnings.push_back(fmt::format("{}:{}: passed over: {}", file, number, run.error().message));
  }
  if (history.runs.empty())
    return fail("{}: holds no runs{}{}", file, passed_over > 0 ? "; " : "", join(history.warnings, ""));
  if (passed_over > 1)
    history.warnings.push_back(
        fmt::format("{}: passed over {} lines in all", file, with_commas(passed_over)));
  std::ranges::stable_sort(history.runs, {}, &PastRun::started);
  return history;
}

}  // namespace backstay::chaos
