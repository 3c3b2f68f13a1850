#pragma once

#include <vector>

#include "diagnose/group.h"

namespace backstay {

// Warnings are no incident on one host. This adds those that tell of a shared loss of power or cooling to its
// group, and makes a group of any that many hosts logged at one instant, far above their usual rate.
void add_shared_warnings(std::vector<Group>& groups, const std::vector<Story>& stories, Duration span);

// Whether a host started in the minutes before `time`, when logs are full of things that are not faults.
bool is_booting(const Story& story, Time time);

// Whether a group of several hosts was under way at `time`, so that other hosts' complaints are about that.
bool is_during_incident(const std::vector<Group>& groups, Time time);

}  // namespace backstay
