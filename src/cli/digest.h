#pragma once

#include "cli/command.h"

namespace backstay {

Command digest_command();

}  // namespace backstay
