#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace backstay::topology {

// Switches of one level that serve mostly the same members: nodes, or the domains of the level below.
struct Peers {
  std::vector<std::size_t> switches;  // ascending
  std::vector<std::size_t> members;   // those that are theirs, in the order first listed. Never empty
};

struct PeerGrouping {
  struct Stray {
    std::size_t member = 0;
    std::size_t to = 0;  // a switch of other peers than its own
  };

  std::vector<Peers> groups;  // by their first switch
  std::vector<std::size_t>
      crossing;  // switches whose members belong to several groups, as a storage rail's do
  std::vector<Stray> strays;
};

// Which side takes a member that has as many links to either.
enum class Tie { kToSmaller, kToLarger };

// `served` lists each switch's members, none twice. Each member goes to the one group to which it has the
// most links.
PeerGrouping group_peers(const std::vector<std::vector<std::size_t>>& served, Tie tie);

}  // namespace backstay::topology
