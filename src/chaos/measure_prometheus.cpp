#include "chaos/measure_prometheus.h"

#include <cmath>

#include "base/text.h"
#include "chaos/measure.h"
#include "chaos/promql_text.h"
#include "formats/json.h"
#include "net/url.h"
#include "os/files.h"

namespace backstay::chaos {
namespace {

// [1435781451.781, "1"]
double sample_value(const Json& sample) {
  const std::string text = sample.items.size() == 2 ? sample.items[1].text : "";
  return text == "+Inf" ? INFINITY : parse_double(text).value_or(NAN);
}

std::string series_labels(const Json& metric) {
  std::vector<std::string> labels;
  for (const Json& label : metric.items) {
    if (label.key != "__name__") labels.push_back(fmt::format("{}={}", label.key, double_quoted(label.text)));
  }
  return fmt::format("{{{}}}", join(labels, ", "));
}

}  // namespace

Result<std::vector<PromSeries>> parse_query_answer(std::string_view body) {
  const Json answer = parse_json(body).value_or(Json());
  if (answer["status"].text != "success")
    return fail(Error{excerpt_of(answer.has("error") ? answer["error"].text : body)});
  const std::string& type = answer["data"]["resultType"].text;
  const Json& result = answer["data"]["result"];
  if (type == "scalar") return std::vector{PromSeries{.value = sample_value(result), .is_scalar = true}};
  if (type != "vector") return fail("the query gives a {}, not a number", excerpt_of(type));
  std::vector<PromSeries> all;
  all.reserve(result.items.size());
  for (const Json& series : result.items)
    all.push_back({series_labels(series["metric"]), sample_value(series["value"])});
  return all;
}

PrometheusQueries::PrometheusQueries(const PrometheusAccess& access)
    : access_(access),
      client_(http_origin(access.url).value_or(""), {.ca_file = access.ca_file},
              {.plain_http = access.token_file.empty() ? PlainHttp::kAnywhere : PlainHttp::kOnLoopback,
               .retries = false}) {}

Result<HttpResponse> PrometheusQueries::get(const std::string& path) {
  HttpRequest request{.target = access_.url + path};
  if (!access_.token_file.empty()) {
    const auto token = read_file(access_.token_file, 64 << 10);  // each time, since it may be rotated
    if (!token) return fail(token.error());
    if (trim(*token).find_first_of("\r\n") != std::string_view::npos)
      return fail("{}: expected one line", access_.token_file);
    request.headers.push_back(fmt::format("Authorization: Bearer {}", trim(*token)));
  }
  auto response = client_.send(std::move(request), Deadline(kLookLimit));
  if (!response) return fail("Prometheus at {}: {}", access_.url, response.error().message);
  return std::move(*response);
}

std::vector<std::string> PrometheusQueries::alert_names() {
  const Json answer = get("/api/v1/rules?type=alert")
                          .and_then([](const HttpResponse& response) { return parse_json(response.body); })
                          .value_or(Json());
  std::vector<std::string> names;
  for (const Json& group : answer["data"]["groups"].items) {
    for (const Json& rule : group["rules"].items) names.push_back(rule["name"].text);
  }
  return names;
}

Result<std::vector<PromSeries>> PrometheusQueries::ask(std::string_view query) {
  const auto response = get("/api/v1/query?query=" + percent_encoded(query));
  was_malformed_ = response && response->status == 400;
  if (!response) return fail(response.error());
  auto all = parse_query_answer(response->body);
  if (!all)
    return fail("Prometheus at {}, status {}: {}", access_.url, response->status, all.error().message);
  return all;
}

}  // namespace backstay::chaos
