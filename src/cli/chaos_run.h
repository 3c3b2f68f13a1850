#pragma once

#include "cli/command.h"

namespace backstay {

Command chaos_run_command();

}  // namespace backstay
