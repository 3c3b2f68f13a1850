#pragma once

#include <algorithm>

#include "os/threads.h"

namespace backstay::ckpt {

// More than the cores of a small machine, since most of their time goes on waiting for the disk.
inline unsigned reading_threads() { return std::clamp(available_cores(), 4U, 8U); }

}  // namespace backstay::ckpt
