#pragma once

#include <string>
#include <string_view>

#include "cli/command.h"

namespace backstay {

// `path` is what calls the command: "backstay node list".
std::string pointing_to_help(std::string_view message, std::string_view path);

// A command's error, with what to do about it where only the command line can tell. An error that starts with
// a flag, an argument's name or "give" is one of usage. One that has a "; " names its own remedy.
std::string with_next_step(const std::string& message, std::string_view path, const Command& command,
                           const Arguments& arguments);

}  // namespace backstay
