#pragma once

#include "planning/plan.h"
#include "view/html.h"

namespace backstay::planning {

// By the formula.
Html interval_chart(const Plan& plan);
Html size_chart(const Plan& plan);

// By the simulation.
Html spares_chart(const Plan& plan);
Html tiers_chart(const Plan& plan);

}  // namespace backstay::planning
