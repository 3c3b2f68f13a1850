#pragma once

#include "cli/command.h"
#include "collect/collect.h"

namespace backstay {

Command collect_command();

// Collects with progress on a terminal, and with the epilog's folder that the environment names.
[[nodiscard]] Result<Collection> collect_as_asked(CollectRequest request, Bundle& bundle,
                                                  const Console& console);

}  // namespace backstay
