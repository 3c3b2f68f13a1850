#pragma once

#include <string>

#include "formats/json.h"
#include "view/page.h"

namespace backstay::fleet {

// What `backstay node` prints, from the documents of the API. Ages go by the controller's clock.

// Whether it enforces, the capacity, and whatever is wrong with the fleet or the controller.
void write_status(const Json& status, Page& page);
// Troubled nodes first, those with one story together; then the rest as host lists.
void write_node_list(const Json& nodes, bool in_full, Page& page);
// "host,state,speed,busy,risk"
std::string nodes_csv(const Json& nodes);
void write_node(const Json& node, Page& page);
void write_incidents(const Json& incidents, Page& page);
void write_ordered(const Json& ordered, Page& page);

}  // namespace backstay::fleet
