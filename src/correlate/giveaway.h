#pragma once

#include <string_view>
#include <vector>

#include "correlate/common_cause.h"

namespace backstay {

// Whether a column only records the failure again: `status` beside `failed`, `dead_dbe` beside `dead`. Counts
// alone cannot tell that from a cause that always strikes, so the heading must say so too.
bool gives_away_outcome(const Attribute& attribute, std::string_view outcome_heading,
                        const std::vector<bool>& failed);

}  // namespace backstay
