#pragma once

#include <span>
#include <string>

#include "chaos/outcome.h"
#include "formats/json_writer.h"
#include "os/terminal.h"
#include "view/html.h"

// The views of an outcome. See docs/chaos-reports.md.
namespace backstay::chaos {

std::string outcome_text(const Outcome& outcome, Terminal terminal = {});
std::string outcome_json(const Outcome& outcome);
std::string outcome_html(const Outcome& outcome);

// One document for all. `not_run` are the experiments that a suite did not come to.
std::string junit_report(std::string_view name, std::span<const Outcome> outcomes,
                         std::span<const Experiment> not_run = {});

// Their parts, for a suite and a history.
void write_outcome(JsonWriter& json, const Outcome& outcome);
void write_seconds(JsonWriter& json, std::string_view key, std::optional<Duration> duration);
Html outcome_cards(const Outcome& outcome, const Html& heading);
Html verdict_badge(Outcome::Verdict verdict);
std::string report_page(std::string_view title, const Html& body);

}  // namespace backstay::chaos
