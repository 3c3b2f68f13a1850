#pragma once

#include <vector>

#include "diagnose/group.h"

namespace backstay {

// Gives each group the hosts whose logs stop with it while their peers' go on, and makes a group of hosts
// that stop together with no fault logged anywhere.
void add_silent_hosts(std::vector<Group>& groups, const std::vector<Story>& stories);

}  // namespace backstay
