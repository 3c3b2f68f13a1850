#pragma once

#include "cli/command.h"

namespace backstay {

Command topology_command();

}  // namespace backstay
