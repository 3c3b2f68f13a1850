#pragma once

#include <string>

#include "planning/plan.h"
#include "view/page.h"

namespace backstay::planning {

void show(Page& page, const Plan& plan);
// backstay.plan/1, as in docs/plan.md.
std::string to_json(const Plan& plan);
std::string to_html(const Plan& plan);

}  // namespace backstay::planning
