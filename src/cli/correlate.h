#pragma once

#include "cli/command.h"

namespace backstay {

Command correlate_command();

}  // namespace backstay
