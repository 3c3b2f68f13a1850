#pragma once

#include "cli/command.h"

namespace backstay {

Command explain_command();

}  // namespace backstay
