#pragma once

#include <string>
#include <vector>

#include "planning/plan.h"

namespace backstay::planning {

// What the terminal and the HTML page both say.

struct Answer {
  std::string topic;  // one short word
  std::string text;
};
using TextRows = std::vector<std::vector<std::string>>;  // headings first

// "with exponential failures"
std::string_view failures_in_words(const Plan& plan);
// "92.51% (89.12% to 94.48%)": the median, and the 5th and 95th percentiles.
std::string goodput_range(const Spread& goodput);
// "64 nodes (512 GPUs) for 30d"
std::string job_title(const Plan& plan);
std::vector<Answer> answers(const Plan& plan);
// The plan must have a history.
std::vector<Answer> history_answers(const Plan& plan);

// How the tiers were simulated, and why their goodput is not the formula's.
std::string tiers_preface(const Plan& plan);
TextRows tier_rows(const Plan& plan);
std::string tiers_key(const Plan& plan);

TextRows default_rows(const Plan& plan);
TextRows assumption_rows(const Plan& plan);

}  // namespace backstay::planning
