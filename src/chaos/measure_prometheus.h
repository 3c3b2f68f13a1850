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

 private:
  PrometheusAccess access_;
  HttpClient client_;
};

// A string as PromQL and YAML both read it.
std::string double_quoted(std::string_view text);

}  // namespace backstay::chaos
