#pragma once

#include "cli/command.h"

namespace backstay {

Command redact_command();

}  // namespace backstay
