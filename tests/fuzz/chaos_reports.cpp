#include "fuzz/chaos_reports.h"
#include "chaos/history_trend.h"
#include "chaos/suite.h"
#include "formats/json.h"
#include "fuzz/parts.h"

namespace backstay {

void fuzz_chaos_history(std::string_view bytes) {
  const auto history = chaos::parse_run_history(bytes, "history");
  if (!history) return;
  const auto trends = chaos::trends_of(history->runs);
  require(parse_json(chaos::trends_json(trends)).has_value(), "trends are JSON");
  require(chaos::trends_text(trends).find('\x1b') == std::string::npos, "no escape reaches a terminal");
  require(chaos::trends_html(trends).find("<script") == std::string::npos, "text stays text");
}

void fuzz_chaos_suite(std::string_view bytes) {
  const auto suite = chaos::parse_suite(bytes, "suite.yaml");
  if (!suite) return;
  require(suite->choose >= 1 && suite->choose <= suite->experiments.size(),
          "a suite chooses among what it has");
}

}  // namespace backstay
