#pragma once

#include "cli/command.h"

namespace backstay {

Command plan_command();

}  // namespace backstay
