#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"

namespace backstay::reference {

// A command or one of its verbs. It refers to the table that it came from.
struct Usage {
  std::string words;  // "node list"
  const Command* command = nullptr;
};

// The program itself, as a command whose verbs are these.
Command root_of(const std::vector<Command>& commands);
// The command, and then its verbs.
std::vector<Usage> usages_of(const Command& command);
std::vector<Usage> usages_of(const std::vector<Command>& commands);

// "backstay node list [OPTIONS] [NODES...]"
std::string synopsis(const Usage& usage);
// Without their indent.
std::vector<std::string> example_lines(const Command& command);

bool is_positional(const Option& option);
bool is_repeatable(const Option& option);
bool takes_path(const Option& option);
// Whether the words that follow no flag are paths.
bool takes_paths(const Command& command);
// "-o, --out FILE"
std::string heading_of(const Option& option);
// "-o" and "--out"
std::vector<std::string> spellings_of(const Option& option);
// Its flags and --help, without its positional arguments.
std::vector<Option> flags_of(const Command& command);

inline constexpr std::string_view kUnparsedNote =
    "It takes all the flags of the installed torchrun, and adds its own. 'backstay run --help' lists both.";

}  // namespace backstay::reference
