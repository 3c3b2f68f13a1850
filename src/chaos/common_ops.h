#pragma once

#include <vector>

#include "chaos/action.h"

namespace backstay::chaos {

// Those of action.h, and the one below.
std::vector<OpKind> common_ops();

// Ends every process whose kOptInVariable has this value.
Op end_job_op(std::string started_as);

// A word as a POSIX shell takes it.
std::string shell_word(const std::string& word);

}  // namespace backstay::chaos
