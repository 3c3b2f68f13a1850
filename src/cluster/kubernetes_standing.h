#pragma once

#include <string>

#include "cluster/kubernetes_api.h"
#include "cluster/scheduler.h"

// A node's speed class and risk, as labels.
namespace backstay::fleet {

Standing standing_in(const Json& node);
// A merge patch of those two labels alone, so that it needs no version and meets no conflict.
std::string standing_patch(const Standing& standing);
// As Scheduler::publish().
Refusals publish_labels(KubeApi& api, const Standings& wanted);

}  // namespace backstay::fleet
