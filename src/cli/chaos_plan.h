#pragma once

#include "cli/command.h"

namespace backstay {

inline constexpr Option kExperimentOption{"FILE", "", "The experiment", Option::Count::kOne};
inline constexpr Option kDrawSeedOption{"--seed", "N",
                                        "Draw the node and the rank by this (default: at random)"};

[[nodiscard]] Result<std::uint64_t> draw_seed_of(const Arguments& arguments);

Command chaos_plan_command();

}  // namespace backstay
