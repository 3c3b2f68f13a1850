#pragma once

#include "chaos/shared_users.h"
#include "chaos/traffic_selection.h"

namespace backstay::chaos::traffic {

// The TCP connections and connected UDP sockets of this network namespace that the selection would strike,
// if their routes led over its interface.
std::vector<Connection> selected_sockets(const SystemFiles& files, const Selection& selection);

// Those that hold such a socket over the interface, or have a software RDMA device open that rests on it.
[[nodiscard]] Result<Users> users_of_interface(const SystemFiles& files, const Selection& selection);

}  // namespace backstay::chaos::traffic
