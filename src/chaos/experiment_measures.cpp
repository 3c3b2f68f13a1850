#include "base/text.h"
#include "chaos/experiment_reader.h"
#include "chaos/promql_text.h"
#include "net/http.h"

namespace backstay::chaos {
namespace {

using namespace std::chrono_literals;

std::optional<Duration> read_rate_window(ExperimentReader& reader, const Yaml& map, Duration otherwise) {
  const Yaml* rate = map.find("rate");
  if (rate != nullptr && has_digit(rate->text)) return reader.length(map, "rate");
  return reader.flag(map, "rate") ? std::optional(otherwise) : std::nullopt;
}

std::optional<double> read_tolerance(ExperimentReader& reader, const Yaml& map) {
  const auto percent = reader.number(map, "within", "%");
  if (!percent) return std::nullopt;
  if (!map.find("within")->text.ends_with('%') || *percent <= 0 || *percent >= 100)
    reader.refuse_key(map, "within", "expected a share of the baseline below 100%, such as 20%");
  return *percent / 100;
}

}  // namespace

void read_prometheus(ExperimentReader& reader, const Yaml& value, Experiment& experiment) {
  PrometheusAccess& access = experiment.prometheus;
  access.url = value.text;
  if (value.kind != Yaml::Kind::kScalar) {
    reader.keys(value, {"url", "token_file", "ca_file", "scrape_interval"}, {"url"});
    access = {reader.text(value, "url"), reader.path(value, "token_file"), reader.path(value, "ca_file"),
              reader.length(value, "scrape_interval").value_or(access.scrape_interval)};
  }
  while (access.url.ends_with('/')) access.url.pop_back();
  if (!http_origin(access.url) || access.url.find_first_of("?#") != std::string::npos)
    reader.refuse(value.place,
                  "prometheus: expected a URL such as http://localhost:9090, with no user or query");
  if (!access.token_file.empty() && !https_origin(access.url) && !is_loopback_url(access.url))
    reader.refuse_key(value, "token_file", "a token is sent only over https, or to this machine");
}

void require_prometheus(ExperimentReader& reader, const Yaml& map, const Experiment& experiment) {
  if (experiment.prometheus.url.empty())
    reader.refuse(map.place, "this asks Prometheus; name it at the top, as prometheus: http://HOST:9090");
}

Bounds read_bounds(ExperimentReader& reader, const Yaml& map, std::string_view low, std::string_view high) {
  const Bounds bounds{reader.number(map, low), reader.number(map, high)};
  if (bounds.at_most && bounds.at_least > bounds.at_most)
    reader.refuse_key(map, low, fmt::format("it is more than \"{}\"", high));
  return bounds;
}

Measure read_measure(ExperimentReader& reader, const Yaml& map, std::vector<std::string_view> also,
                     const Experiment& experiment) {
  const std::vector<std::string_view> sources{"promql", "command", "run_log"};
  also.insert(also.begin(), sources.begin(), sources.end());
  also.insert(also.end(), {"rate", "every"});
  reader.keys(map, also);
  const auto source = reader.one_of(map, sources);
  if (!source)
    reader.refuse(map.place, fmt::format("{} needs a measure: promql, command or run_log", map.key));
  Measure measure{.source = static_cast<Measure::Source>(source.value_or(1)),
                  .text = reader.text(map, "promql") + reader.path(map, "run_log"),
                  .command = reader.command(map, "command")};
  measure.every = std::max<Duration>(reader.length(map, "every").value_or(measure.every), 50ms);
  Duration refresh = measure.every;
  if (measure.source == Measure::Source::kPromql) {
    require_prometheus(reader, map, experiment);
    refresh = std::max(refresh, 2 * experiment.prometheus.scrape_interval);
    measure.lag = reach_of_query(measure.text) + experiment.prometheus.scrape_interval;
  }
  measure.rate = read_rate_window(reader, map, refresh);
  if (measure.rate && measure.source == Measure::Source::kRunLog)
    reader.refuse_key(map, "rate", "a run log says whether the job is training, and holds no counter");
  measure.lag = reader.length(map, "lag").value_or(measure.lag) + measure.rate.value_or(0s);
  return measure;
}

void read_steady_state(ExperimentReader& reader, const Yaml& map, Experiment& experiment) {
  SteadyState& steady = experiment.steady_state;
  steady.measure =
      read_measure(reader, map, {"at_least", "at_most", "within", "hold", "wait", "lag"}, experiment);
  steady.bounds = read_bounds(reader, map, "at_least", "at_most");
  steady.within = read_tolerance(reader, map);
  if (!steady.bounds.at_least && !steady.bounds.at_most && !steady.within) {
    if (steady.measure.source != Measure::Source::kRunLog)
      reader.refuse(map.place, "steady_state needs a bound: at_least, at_most or within");
    steady.bounds.at_least = 1;
  }
  steady.hold = reader.length(map, "hold").value_or(steady.hold);
  steady.wait =
      reader.length(map, "wait").value_or(steady.hold + steady.measure.rate.value_or(0s) + steady.wait);
  if (steady.wait <= steady.hold)
    reader.refuse_key(map, "wait",
                      fmt::format("it must be longer than the hold, {}", span_text(steady.hold)));
}

}  // namespace backstay::chaos
