#pragma once

#include <functional>
#include <set>
#include <vector>

#include "diagnose/group.h"

namespace backstay {

// Whether these hosts have a common cause.
using SharesCause = std::function<bool(const std::set<std::size_t>& hosts, std::optional<Time> when)>;

// Puts a cause and its victims together, and keeps unrelated faults apart. `span` is the time that the logs
// cover.
std::vector<Group> group_episodes(std::vector<Episode> episodes, const std::vector<Story>& stories,
                                  Duration span, const SharesCause& shares_cause);

}  // namespace backstay
