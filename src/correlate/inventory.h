#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "correlate/common_cause.h"

namespace backstay {

struct Inventory {
  std::vector<std::string> hosts;     // as spelled; each host once
  std::vector<Attribute> attributes;  // without the host column
  std::vector<std::string> warnings;  // each names the file
};

// Several files or folders are joined by host (base/hosts.h). `log_hosts` are the hosts that the logs name:
// the column that matches them best is the host column, whatever its heading. Fails if a file named in
// `paths` cannot be read, or nothing in a folder can. Hosts that match none of `log_hosts` are kept, and not
// reported.
[[nodiscard]] Result<Inventory> read_inventory(const std::vector<std::string>& paths,
                                               const std::vector<std::string>& log_hosts);

}  // namespace backstay
