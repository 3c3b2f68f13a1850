#pragma once

#include <string>
#include <string_view>

#include "cli/command.h"

namespace backstay {

// The program itself, as a command whose verbs are these.
Command program_of(const std::vector<Command>& commands);

bool is_positional(const Option& option);
bool is_repeatable(const Option& option);
bool is_required(const Option& option);
// "-o" and "--out"
std::vector<std::string> spellings_of(const Option& option);
// "-o, --out FILE"
std::string heading_of(const Option& option);

// Here and below, `path` is what calls the command: "backstay node list".
// "backstay node list [OPTIONS] [NODES...]"
std::string synopsis(std::string_view path, const Command& command);
// What --help prints.
std::string help_text(std::string_view path, const Command& command, std::size_t columns);

}  // namespace backstay
