#pragma once

#include <cstdint>

namespace backstay {

// Exact upper tails, as natural logarithms: a fleet gives probabilities far below the smallest double, and
// they must still be ranked. Thread-safe.

// Of `hits` or more marked items among `drawn` taken from `total`, of which `marked` are marked. This is
// Fisher's one-sided exact test.
double log_hypergeometric_tail(std::uint64_t hits, std::uint64_t drawn, std::uint64_t marked,
                               std::uint64_t total);

// Of `hits` or more in `trials`, each with this `chance`.
double log_binomial_tail(std::uint64_t hits, std::uint64_t trials, double chance);

}  // namespace backstay
