#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/usage.h"

namespace backstay::reference {

// A command or one of its verbs. It refers to the table that it came from.
struct Usage {
  std::string words;  // "node list"
  const Command* command = nullptr;
};

// The command, and then its verbs.
std::vector<Usage> usages_of(const Command& command);
std::vector<Usage> usages_of(const std::vector<Command>& commands);

// "backstay node list [OPTIONS] [NODES...]"
std::string synopsis(const Usage& usage);

// Both are whole lines.
struct Footer {
  std::string examples;  // without their indent
  std::string notes;     // what follows them after a blank line, such as a list of scenarios
};
Footer footer_of(const Command& command);

bool takes_path(const Option& option);
// Whether the words that follow no flag are paths.
bool takes_paths(const Command& command);
// Its flags and --help, without its positional arguments.
std::vector<Option> flags_of(const Command& command);

inline constexpr std::string_view kUnparsedNote =
    "It takes all the flags of the installed torchrun, and adds its own. 'backstay run --help' lists both.";

}  // namespace backstay::reference
