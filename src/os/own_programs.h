#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace backstay {

// In a tarball or wheel, the file that the kernel runs may be a loader, and only packaging/launcher.cpp knows
// how to start a program. Gives that launcher, if `running` lies in such a bundle.
std::optional<std::string> launcher_of(const std::string& running);

// The path of a program that is built with this one, such as "backstay-burn". It lies in $BACKSTAY_PROGRAMS
// if that is set, else beside this program or in ../libexec/backstay. "backstay" is otherwise this very
// program, even once it has been renamed or an upgrade has replaced it; in a bundle, its launcher.
[[nodiscard]] Result<std::string> find_own_program(std::string_view name);

// The first words of a command that runs a helper of cli/helper.h: in the small backstay-helper, or else in
// this program, so that a copy of it alone works too.
[[nodiscard]] Result<std::vector<std::string>> helper_command(const std::string& name);

}  // namespace backstay
