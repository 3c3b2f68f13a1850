#include "fuzz/probe.h"

#include "fuzz/parts.h"
#include "probe/figures.h"
#include "probe/judge.h"
#include "probe/shell_launcher.h"
#include "probe/views.h"
#include "probe/wiring.h"
#include "probe/worker.h"

namespace backstay {

void fuzz_probe_result(std::string_view bytes) {
  const auto result = fleet::parse_probe(bytes);
  if (!result) return;
  require(fleet::parse_probe(fleet::probe_json(*result)).has_value(), "a probe's result can be read back");
  Page page({});
  fleet::write_probe_page(page, *result, fuzz_catalog());
}

void fuzz_probe_texts(std::string_view bytes) {
  const std::string text(bytes);
  fleet::Trial trial{.nodes = {"a", "b"}};
  fleet::read_collectives({fleet::GroupOutcome::End::kFailed, text, text}, 1, trial);
  fleet::read_canary({fleet::GroupOutcome::End::kSucceeded, text, text}, {}, trial);
  const auto result = fleet::judge_trials({.nodes = trial.nodes, .trials = {trial}}, Time());
  require(fleet::parse_probe(fleet::probe_run_json({result, {trial}})).has_value(),
          "a verdict can be read back");
  require(result.nodes[0].glyph.empty() && result.nodes[1].glyph.empty(),
          "one trial blames neither of a pair");
  if (const auto words = fleet::split_into_words(bytes)) require(!words->empty(), "a command has a word");
  require(fleet::parse_payload(bytes) != 0U, "a payload is not empty");
}

}  // namespace backstay
