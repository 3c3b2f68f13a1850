#pragma once

#include <string>
#include <vector>

#include "chaos/injector.h"

namespace backstay::chaos {

// The command that runs "backstay chaos WORD..." on the fault's node, with our standard input.
[[nodiscard]] Result<std::vector<std::string>> command_on_target(const Route& route, const Fault& fault,
                                                                 const std::vector<std::string>& words);

}  // namespace backstay::chaos
