#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "diagnose/stalls.h"

namespace backstay {

using Rank = std::uint32_t;
// Ranks, each with the index of the remark that shows what is said of it.
using Cited = std::map<Rank, std::size_t>;

// Where one rank stands in one process group. The views lie in the remarks.
struct Place {
  std::optional<std::int64_t> enqueued;  // the last collective that it issued
  std::optional<std::int64_t> seq;       // the one that `op` and `call` describe
  std::string op;
  std::string call;                   // what the members must agree on; empty if not known
  std::string_view before;            // the calls before that one, as in a dump's remarks
  std::optional<std::int64_t> index;  // within the group
  std::size_t remark = 0;

  bool waits = false;     // in `seq`
  bool may_wait = false;  // Gloo, whose dump alone does not say whether `seq` failed
  bool is_first = false;  // it has no older wait in another group
  bool started = false;   // its GPU is known to have begun
  bool from_dump = false;

  // Empty if not known.
  std::string_view call_at(std::int64_t number) const;
};

struct ProcessGroup {
  std::string name;           // empty for timeouts that name no group
  std::vector<Rank> members;  // empty if not known
  std::map<Rank, Place> places;
  bool is_comparable = true;  // not if the name may stand for several groups, or the numbers count sends too
};

// An unfinished send or receive.
struct PeerWait {
  Rank rank = 0;
  Rank peer = 0;
  std::string_view op;
  std::size_t remark = 0;
};

// A line that lists the ranks that did not come.
struct RollCall {
  std::vector<Rank> missing;
  std::string what;  // "collective 42", "a barrier"
  std::size_t remark = 0;
};

// Where every rank of a job stood when it stalled.
struct Scene {
  std::vector<ProcessGroup> groups;
  std::vector<PeerWait> peer_waits;
  std::vector<RollCall> roll_calls;

  Cited waiting;
  std::set<Rank> only_lost_peer;  // of those; a rank that merely came late says the same
  Cited dumped;
  std::set<Rank> unreadable;          // their dumps
  std::vector<std::size_t> nameless;  // remarks of waiting ranks that are not known
  bool has_nameless_collective = false;
  bool has_firm_wait = false;  // one that is not merely inferred from Gloo's dumps
  Rank world_size = 0;         // at least
};

Scene gather_scene(std::span<const RankRemark> remarks, const Roster& roster);

}  // namespace backstay
