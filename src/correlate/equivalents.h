#pragma once

#include <vector>

#include "correlate/sample.h"

namespace backstay {

// The simplest ways to pick out the same units of `scope` as `keys` do, those of earlier columns first. Never
// empty: `keys` are among them unless fewer keys do the same.
std::vector<Keys> equivalent_keys(const Sample& sample, const Units& scope, const Keys& keys);

}  // namespace backstay
