#pragma once

#include <chrono>

#include "base/time.h"

namespace backstay {

constexpr double in_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace backstay
