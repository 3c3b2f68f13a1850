#pragma once

#include "cli/command.h"

namespace backstay {

Command checkpoint_failover_command();

}  // namespace backstay
