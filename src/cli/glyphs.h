#pragma once

#include "cli/command.h"

namespace backstay {

Command glyphs_command();

}  // namespace backstay
