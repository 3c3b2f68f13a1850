#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "diagnose/group.h"

namespace backstay {

// A line, known or not, that a host logged at the moment of an incident and that is not part of its routine.
struct Clue {
  std::size_t host = 0;
  std::string name;  // a glyph, or a template
  Time time;
  const Source* source = nullptr;
  const Event* event = nullptr;        // if a rule knows it
  const Sighting* sighting = nullptr;  // if none does
};

struct Clues {
  std::vector<Clue> chapters;  // logged by a rare few: the survivors
  std::vector<Clue> shared;    // unknown lines that many logged
};

// Knows how often each line occurs across the fleet, and so which are remarkable.
class ClueFinder {
 public:
  // Mines the shapes of all sources together, and sets their template ids.
  ClueFinder(std::vector<Story>& stories, Duration span);

  // Each list is in the order of time, but known faults are the first chapters.
  Clues find(const Group& group) const;

  // Unknown lines that sound like trouble, that many hosts logged at one instant and hardly ever otherwise;
  // by template.
  std::vector<std::vector<Clue>> outbreaks(const std::vector<Group>& groups) const;

 private:
  struct Usage {
    std::uint64_t bursts = 0;
    std::uint64_t beside_faults = 0;  // of those; they say nothing against the line
  };

  std::vector<Clue> lines_between(std::size_t host, Time from, Time to) const;
  bool is_remarkable(const std::vector<Clue>& clues, double chance) const;

  const std::vector<Story>& stories_;
  Duration span_;
  std::vector<std::string> templates_;
  std::map<std::string, Usage, std::less<>> usage_;  // by Clue::name
  std::uint64_t one_offs_ = 0;                       // templates seen once, away from any fault
};

}  // namespace backstay
