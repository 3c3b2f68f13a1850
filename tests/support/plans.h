#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "cli/plan.h"
#include "support/support.h"

namespace backstay {

// `options` are split at spaces, and `more` are not.
inline Outcome run_plan_with(std::string_view options, const std::vector<std::string>& more = {}) {
  std::vector<std::string> words{"plan"};
  for (const auto word : split(options, ' ')) words.emplace_back(word);
  words.insert(words.end(), more.begin(), more.end());
  return run({plan_command()}, words);
}

inline Json plan_json(std::string_view options, const std::vector<std::string>& more = {}) {
  const Outcome outcome = run_plan_with(std::string(options) + " --json", more);
  EXPECT_EQ(outcome.status, 0) << options << ": " << outcome.err;
  return outcome.json();
}

inline double figure(const Json& value) { return parse_double(value.text).value(); }

// The terminal's text as one line, whatever its wrapping.
inline std::string unwrapped(const Outcome& outcome) {
  std::string text = replace_all(outcome.out, "\n", " ");
  while (contains(text, "  ")) text = replace_all(text, "  ", " ");
  return text;
}

}  // namespace backstay
