#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "diagnose/job_streams.h"

namespace backstay {

// Reports of one failure lie this close, once each timeout is traced back to its start.
inline constexpr Duration kSameFailure = std::chrono::minutes(35);
// A step this long after an error shows that the job outlived it.
inline constexpr Duration kOutlived = std::chrono::minutes(5);

// A run of one stream's notes, from a trouble to the next progress.
struct Piece {
  const JobStream* stream = nullptr;
  std::size_t launched = 0;  // where the lines start that tell of the launch that failed
  std::size_t first = 0;
  std::size_t end = 0;
  std::string job;

  bool has_trouble = false;
  bool is_fatal = false;        // something in it shows that processes died or gave up
  bool may_restart = false;     // a launcher lost a worker, and has not said that it gives up
  bool resumed = false;         // steps follow it
  bool surely_resumed = false;  // by more than the order of the lines

  const Note* announcement = nullptr;   // of backstay run, which makes it a failure of its own
  std::optional<Time> restarted_after;  // the time of the announcement before that

  std::optional<Time> onset;
  std::optional<Time> last;
  std::optional<Time> not_before;  // all that is known where no stamp follows

  std::span<const Note> notes() const { return std::span(stream->notes).subspan(first, end - first); }
  std::span<const Note> notes_since_launch() const {
    return std::span(stream->notes).subspan(launched, end - launched);
  }
};

std::vector<Piece> pieces_of(const JobStream& stream);

}  // namespace backstay
