#pragma once

#include <string>
#include <vector>

#include "chaos/outcome.h"
#include "view/page.h"

// What the terminal and the web page both say of an outcome.
namespace backstay::chaos {

struct ReportFact {
  std::string_view label;  // at most ten letters
  std::string text;
  Style style = Style::kPlain;
};

inline std::string_view name_of_verdict(Outcome::Verdict verdict) {
  return kVerdictNames.at(static_cast<std::size_t>(verdict));
}
inline std::string_view name_of_link_state(LinkResult::State state) {
  return kLinkStateNames.at(static_cast<std::size_t>(state));
}

Style style_of_verdict(Outcome::Verdict verdict);
Style style_of_link(LinkResult::State state);

// "kill-a-rank failed: no alert fired"
std::string report_headline(const Outcome& outcome);
// What was left behind, the fault, its hits, and what it did to the job.
std::vector<ReportFact> report_facts(const Outcome& outcome);
// To follow the state: "after 2.1s (limit 10s)", "for all of 10s", or empty.
std::string link_timing(const LinkResult& link);
// "Run k3j9x0q2m1ab of kill.yaml began at 2026-03-03T10:00:00Z, and took 31s."
std::string report_footer(const Outcome& outcome);

}  // namespace backstay::chaos
