#pragma once

#include "cli/command.h"

namespace backstay {

Command chaos_recover_command();

}  // namespace backstay
