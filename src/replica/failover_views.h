#pragma once

#include "os/terminal.h"
#include "replica/failover.h"

namespace backstay::replica {

std::string fetch_line(std::uint64_t bytes);
std::string failover_text(const std::string& replica, const FailoverRequest& request,
                          const Failover& failover, Terminal terminal);
std::string failover_json(const std::string& replica, const FailoverRequest& request,
                          const Failover& failover);

}  // namespace backstay::replica
