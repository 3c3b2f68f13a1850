#pragma once

#include <optional>
#include <span>

#include "cli/command.h"

namespace backstay {

Command chaos_command();

// "backstay chaos hold", "guard" and "op": what a runner starts on its target, and that in turn. They are not
// for users, and not in the help. Returns the exit status, or nothing for any other words.
std::optional<int> run_chaos_child(std::span<const std::string> words);

}  // namespace backstay
