#pragma once

#include <string>

#include "placement/placement.h"
#include "view/page.h"

namespace backstay::placement {

// "backstay.placement/1"
std::string to_json(const Placement& placement);
void write_placement(Page& page, const Placement& placement);

}  // namespace backstay::placement
