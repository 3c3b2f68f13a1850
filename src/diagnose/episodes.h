#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "diagnose/story.h"

namespace backstay {

// Faults on one host that are further apart have nothing to do with each other.
inline constexpr Duration kEpisodeGap = std::chrono::minutes(10);

// One fault on one host, with what led up to it and what followed.
struct Episode {
  std::size_t host = 0;              // an index into the stories
  std::vector<const Event*> events;  // in the story's order
  const Event* lead = nullptr;       // the earliest well-supported cause
  const Glyph* glyph = nullptr;      // the lead's, unless several witnesses together say more
  std::string component;
  std::vector<std::string> witnesses;  // of a GPU off the bus

  bool is_timed() const { return lead->is_timed(); }
  Time start() const;
  Time end() const;
  bool has(Category category) const;

  // Adds the events and chooses the lead again.
  void absorb(const std::vector<const Event*>& more);
};

// A fault opens an episode, and so does a warning past its limit or one that did harm. Other warnings only
// join one.
std::vector<Episode> find_episodes(const Story& story, std::size_t host);

// Whether it is a state that nvidia-smi found, which may have begun at any time since the host started.
bool is_capture(const Event& event);

// Of a GPU itself or of its links.
bool is_of_gpu(Category category);

// Whether a fault of one kind can bring on a fault of the other, either way round.
bool are_related(Category a, Category b);

}  // namespace backstay
