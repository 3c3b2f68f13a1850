#pragma once

#include <string_view>

#include "cluster/slurm_client.h"

// A node's speed class and risk, as features beside the site's own.
namespace backstay::fleet::slurm {

bool is_our_feature(std::string_view feature);
Standing standing_in(const Host& host);
// As Scheduler::publish().
Refusals publish_features(const Client& client, const Standings& wanted);

}  // namespace backstay::fleet::slurm
