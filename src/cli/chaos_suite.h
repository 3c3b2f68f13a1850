#pragma once

#include "cli/command.h"

namespace backstay {

Command chaos_suite_command();

}  // namespace backstay
