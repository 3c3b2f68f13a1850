#include "chaos/expect.h"
#include "chaos/experiment_plan.h"
#include "chaos/measure_prometheus.h"
#include "fuzz/parts.h"

namespace backstay {

void fuzz_experiment(std::string_view bytes) {
  const auto experiment = chaos::parse_experiment(
      bytes, {.file = "file",
              .folder = "/folder",
              .id = "abcdefghijkm",
              .work = "/work",
              .backstay = "backstay",
              .host = "n01",
              .variable = [](const std::string& name) { return name == "JOB" ? "12" : ""; }});
  if (!experiment)
    return require(experiment.error().message.starts_with("file:"), "an error names its place");
  require(!experiment->expect.empty(), "an experiment expects something");
  require(experiment->fault.duration <= experiment->safety.max_duration, "a fault keeps to its limit");
  require(parse_json(experiment_plan_json(*experiment)).has_value(), "a plan is JSON");
  require(!experiment_plan_text(*experiment, {}).empty(), "a plan can be printed");
}

void fuzz_experiment_answers(std::string_view bytes) {
  std::ignore = chaos::parse_query_answer(bytes);
  const auto hosts = chaos::hosts_placed(bytes, "");
  require(!hosts || !hosts->empty(), "a placement has hosts");
}

}  // namespace backstay
