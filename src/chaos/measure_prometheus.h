#pragma once

#include "chaos/experiment.h"
#include "net/http.h"

namespace backstay::chaos {

struct PromSeries {
  std::string labels;  // {host="n1"}
  double value = 0;    // may be NaN
  bool is_scalar = false;
};

// Of what /api/v1/query answers.
[[nodiscard]] Result<std::vector<PromSeries>> parse_query_answer(std::string_view body);

// Instant queries. For one thread at a time.
class PrometheusQueries {
 public:
  explicit PrometheusQueries(const PrometheusAccess& access);
  [[nodiscard]] Result<std::vector<PromSeries>> ask(std::string_view query);
  // Whether the last query was refused as malformed.
  bool was_malformed() const { return was_malformed_; }
  // The names of its alerting rules. None if it does not tell, as a server that only answers queries.
  std::vector<std::string> alert_names();

 private:
  Result<HttpResponse> get(const std::string& path);

  PrometheusAccess access_;
  HttpClient client_;
  bool was_malformed_ = false;
};

}  // namespace backstay::chaos
