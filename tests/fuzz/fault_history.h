#pragma once

#include <string_view>

namespace backstay {

// A trace or a table, and what is made of it: statistics, a fit and some faults of that.
void fuzz_fault_history(std::string_view bytes);

}  // namespace backstay
