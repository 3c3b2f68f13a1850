#pragma once

#include <cstddef>
#include <vector>

#include "diagnose/story.h"

namespace backstay {

// Judges whether the logs that end at an incident would have gone on had their hosts lived. Logs also end
// because a host had nothing to say before they were collected, so silence needs proof.
class Peers {
 public:
  // The peers are the hosts that are not `failed`. `false_alarms` is the chance allowed to each kind of
  // proof.
  Peers(const std::vector<Story>& stories, const std::vector<bool>& failed, Time start, Time end,
        double false_alarms);

  bool is_silent(const Presence& presence) const;
  // Whether nothing shows that the host lived on, silent or not.
  bool is_unheard(const Presence& presence) const;
  // Whether many more logs end with the incident than around it.
  bool is_crowded() const { return crowded_; }
  // Whether a fair share of the peers go on for this long.
  bool many_go_on_for(Duration duration) const;

 private:
  bool end_together() const;
  bool find_crowding(double false_alarms) const;
  double find_habit_limit(const std::vector<const Presence*>& peers, double false_alarms) const;

  Time start_;
  Time end_;
  std::vector<Time> ends_;
  std::vector<Time> going_on_;
  Time horizon_;  // no later than the logs were collected
  bool together_ = false;
  bool crowded_ = false;
  double habit_limit_ = 0;
};

}  // namespace backstay
