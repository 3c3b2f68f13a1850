#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "collect/bmc.h"

namespace backstay {

struct Target {
  std::string user;  // for ssh
  bool shell = true;
  std::optional<BmcAddress> bmc;
};
using Targets = std::map<std::string, Target>;  // by host

// "[USER@]n[1-4],login1", or a file of such lists. Fails on anything that is not a host's name.
[[nodiscard]] Result<void> add_hosts(const std::string& list_or_file, Targets& targets);

// An address with {host} in it is that of each host's BMC. "HOST=ADDRESS" is one host's, and so is a bare
// address: that of the only host, or else of the host that it is named after. It may also be a file of these.
[[nodiscard]] Result<void> add_bmcs(const std::string& address_or_file, Targets& targets);

}  // namespace backstay
