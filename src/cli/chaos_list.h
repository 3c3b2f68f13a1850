#pragma once

#include "cli/command.h"

namespace backstay {

Command chaos_list_command();

}  // namespace backstay
