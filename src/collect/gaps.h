#pragma once

#include <map>
#include <string>
#include <vector>

#include "collect/note.h"

namespace backstay {

using HostNotes = std::map<std::string, HostNote>;  // by host

// If no host answered ssh at all, the fault is more likely on our side, and none is called unreachable. One
// host that the user asked for by name still is, for there is nothing to compare it with.
void doubt_own_network(HostNotes& notes, bool hosts_were_named);

// What could not be had: one sentence for each cause, with its hosts. Whole hosts come first.
std::vector<std::string> gaps_in(const HostNotes& notes);

// "n[1-4], n7"; a long list is cut short.
std::string host_list(const std::vector<std::string>& hosts);

}  // namespace backstay
