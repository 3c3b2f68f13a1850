#pragma once

#include <vector>

#include "diagnose/clues.h"
#include "diagnose/diagnosis.h"
#include "diagnose/group.h"

namespace backstay {

inline constexpr std::string_view kWhetherHardware =
    "Whether hardware is at fault: software can cause this too.";

struct Findings {
  const Group& group;
  const Clues& clues;
  const std::vector<Story>& stories;
  std::size_t failed_hosts = 0;
  std::optional<Duration> age;  // if it lies long before its hosts' own logs
  bool has_inventory = false;
  bool unlogged_taken_as_healthy = false;
};

// Writes the incident's what, cause, action and undetermined from its other fields.
void put_into_words(const Findings& findings, Incident& incident);

// A clause with a capital and a full stop.
std::string sentence(std::string text);

// All of them in a sentence or three, with the common cause.
std::string summary_of(const Incident& incident);

}  // namespace backstay
