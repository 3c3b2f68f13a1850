#include "chaos/expect.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "catalog/pattern.h"
#include "catalog/spelling.h"
#include "chaos/measure.h"
#include "chaos/measure_prometheus.h"
#include "chaos/promql_text.h"

namespace backstay::chaos {
namespace {

std::string firing_query(const Expectation& expected) {
  std::string query =
      fmt::format(R"(ALERTS{{alertstate="firing",alertname={})", double_quoted(expected.subject));
  for (const auto& [name, value] : expected.where) query += fmt::format(",{}={}", name, double_quoted(value));
  return query + "}";
}

// As in an alert's rule, any series counts, even with the value 0 that "up == 0" gives. A scalar is always
// there, so it must not be 0.
Glimpse glimpse_of_series(const std::vector<PromSeries>& all, const Bounds& bounds) {
  const auto found = std::ranges::find_if(all, [&](const PromSeries& series) {
    if (bounds.at_least || bounds.at_most) return bounds.admit(series.value);
    return !std::isnan(series.value) && !(series.is_scalar && series.value == 0);
  });
  if (all.empty()) return {};
  const PromSeries& shown = found != all.end() ? *found : all.front();
  return {found != all.end(), excerpt_of(fmt::format("{} {}", shown.labels, number_text(shown.value)))};
}

ResponseCheck query_check(const std::string& query, const Bounds& bounds,
                          const PrometheusAccess& prometheus) {
  return [=, queries = std::make_shared<PrometheusQueries>(prometheus)] {
    return queries->ask(query).map([&](const auto& all) { return glimpse_of_series(all, bounds); });
  };
}

// A misspelt name would otherwise be found out only after the harm, and be blamed on the site.
ResponseCheck alert_check(const Expectation& expected, const PrometheusAccess& prometheus) {
  return [=, fires = query_check(firing_query(expected), {}, prometheus),
          is_known = false]() mutable -> Result<Glimpse> {
    const auto names = is_known ? std::vector<std::string>() : PrometheusQueries(prometheus).alert_names();
    is_known = names.empty() || std::ranges::count(names, expected.subject) > 0;
    if (is_known) return fires();
    return fail("Prometheus has no rule of that name{}",
                spelling_hint(expected.subject, std::vector<std::string_view>(names.begin(), names.end())));
  };
}

ResponseCheck command_check(const Expectation& expected) {
  return [command = expected.command, pattern = Pattern(expected.matches)] {
    return run_look(command).map([&](const Finished& finished) {
      if (!finished.succeeded()) return Glimpse{false, excerpt_of(finished.complaint())};
      return Glimpse{pattern.occurs_in(trim(finished.output)), excerpt_of(finished.output)};
    });
  };
}

ResponseCheck lines_check(const std::string& path, std::function<Glimpse(std::string_view)> judge) {
  return [path, lines = NewLines(path, kLookLimit), judge = std::move(judge)] {
    Glimpse first;
    const auto read = lines.read([&](std::string_view line) {
      if (first.holds) return;
      if (Glimpse glimpse = judge(line); glimpse.holds) first = std::move(glimpse);
    });
    if (lines.is_absent()) first.detail = "there is no file " + path;
    return read || first.holds ? Result<Glimpse>(first) : fail(read.error());
  };
}

Glimpse glimpse_of_event(const Expectation& expected, std::string_view line) {
  const Json event = parse_json(line).value_or(Json());
  const auto has = [&](const auto& wanted) {
    const Json& value = event[wanted.first];
    return value.text == wanted.second || std::ranges::count(value.items, wanted.second, &Json::text) > 0;
  };
  return {event["event"].text == expected.subject && std::ranges::all_of(expected.where, has),
          excerpt_of(event["summary"].text)};
}

}  // namespace

ResponseCheck make_response_check(const Expectation& expected, const PrometheusAccess& prometheus) {
  using enum Expectation::By;
  switch (expected.by) {
    case kAlert:
      return alert_check(expected, prometheus);
    case kPromql:
      return query_check(expected.subject, expected.bounds, prometheus);
    case kCommand:
      return command_check(expected);
    case kLog:
      return lines_check(expected.log, [pattern = Pattern(expected.matches)](std::string_view line) {
        return pattern.occurs_in(line) ? Glimpse{true, excerpt_of(line)} : Glimpse();
      });
    case kRunEvent:
      return lines_check(expected.log,
                         [expected](std::string_view line) { return glimpse_of_event(expected, line); });
    case kSlurmNode:
    case kSlurmJob:
      return make_slurm_check(expected, run_slurm_tool);
    case kKubernetesNode:
      return make_kubernetes_check(expected);
    case kSteadyState:
      break;
  }
  return nullptr;
}

}  // namespace backstay::chaos
