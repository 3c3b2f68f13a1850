#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "diagnose/stall_scene.h"

namespace backstay {

// How the members of one group stand to the collectives in which some of them wait.
struct Blockage {
  const ProcessGroup* group = nullptr;
  std::int64_t lowest = 0;  // of those collectives
  std::int64_t highest = 0;
  Cited in_lowest;
  Cited in_later;
  Cited past;                 // finished the lowest, and wait in none of this group
  Cited behind;               // have not issued the highest, and wait in none of this group
  std::vector<Rank> unheard;  // members of whom nothing is known

  std::size_t waiters() const { return in_lowest.size() + in_later.size(); }
  // "all_reduce 57", with the group unless it is the default one.
  std::string name_of(std::int64_t seq) const;
};

// Nothing if no member waits, or if the group's numbers cannot be compared.
std::optional<Blockage> find_blockage(const ProcessGroup& group, const Scene& scene);

// Members issued different calls under one number.
struct Mismatch {
  Cited odd;  // all who differ from the commonest call
  Cited usual;
  bool odd_are_few = false;
  std::string odd_call;
  std::string usual_call;
};

std::optional<Mismatch> find_mismatch(const Blockage& blockage, const Scene& scene);

// The members whose own GPU holds up a collective that all have issued.
Cited find_stuck(const Blockage& blockage, const Scene& scene);

}  // namespace backstay
