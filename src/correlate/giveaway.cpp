#include "correlate/giveaway.h"

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "base/text.h"
#include "base/words.h"

namespace backstay {
namespace {

// These name an outcome only when alone: `ecc_status` is a setting.
constexpr std::array kWholeHeadings{"status",  "state", "health", "healthy", "result",
                                    "outcome", "ok",    "alive",  "up"};
// DBE and OTB are a GPU's double-bit error and its fall off the bus.
constexpr std::array kFailureWords{"fail",    "failed",   "failure", "failures", "fault",   "faults",
                                   "dead",    "died",     "death",   "crash",    "crashed", "crashes",
                                   "error",   "errors",   "down",    "downtime", "rma",     "ticket",
                                   "symptom", "affected", "xid",     "dbe",      "otb"};
// A failure domain is a place, and error correction a setting.
constexpr std::array kOtherWords{"domain", "zone", "correction", "mode", "policy", "reporting", "injection"};

bool speaks_of_failure(std::string_view heading, std::string_view outcome_heading) {
  const auto words = heading_words(heading);
  const auto has_any = [&](const auto& list) {
    return std::ranges::find_first_of(words, list) != words.end();
  };
  if (has_any(kOtherWords)) return false;
  return has_any(kFailureWords) || (words.size() == 1 && has_any(kWholeHeadings)) ||
         !std::ranges::search(words, heading_words(outcome_heading)).empty();
}

// Sound units nearly all have one value, and those that have another have mostly failed.
bool follows_outcome(const std::vector<std::string>& values, const std::vector<bool>& failed) {
  std::map<std::string, std::size_t> sound_by_value;
  for (std::size_t unit = 0; unit < values.size(); ++unit) {
    if (!failed[unit]) ++sound_by_value[lower(values[unit])];
  }
  if (sound_by_value.empty()) return false;
  const auto& [usual, usual_count] =
      *std::ranges::max_element(sound_by_value, {}, [](const auto& entry) { return entry.second; });
  const auto sound = static_cast<std::size_t>(std::count(failed.begin(), failed.end(), false));
  std::size_t unusual_failed = 0;
  for (std::size_t unit = 0; unit < values.size(); ++unit) {
    unusual_failed += failed[unit] && !equal_ignoring_case(values[unit], usual) ? 1 : 0;
  }
  return usual_count * 10 >= sound * 9 && unusual_failed > sound - usual_count;
}

}  // namespace

bool gives_away_outcome(const Attribute& attribute, std::string_view outcome_heading,
                        const std::vector<bool>& failed) {
  return speaks_of_failure(attribute.name, outcome_heading) && follows_outcome(attribute.values, failed);
}

}  // namespace backstay
