#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "diagnose/job_pieces.h"

namespace backstay {

// Pieces of several streams that tell of one failure.
class Gathering {
 public:
  bool takes(const Piece& piece) const;
  void add(const Piece& piece);

  const std::vector<const Piece*>& pieces() const { return pieces_; }
  // Pieces that have one are gathered first.
  const Note* announcement() const { return pieces_.front()->announcement; }
  const std::string& job() const { return job_; }
  bool has_output() const { return !pieces_.front()->stream->is_schedulers; }
  std::optional<Time> onset() const { return onset_; }
  std::optional<Time> last() const { return last_; }

 private:
  bool is_near(const Piece& piece) const;
  bool contradicts(const Piece& piece) const;
  bool takes_output(const Piece& piece) const;
  bool takes_schedulers(const Piece& piece) const;

  std::vector<const Piece*> pieces_;
  std::string job_;
  std::optional<Time> onset_;
  std::optional<Time> last_;
  std::map<std::pair<std::uint32_t, bool>, const Note*> ends_of_ranks_;
  std::set<std::string> hosts_;  // that its output names, by their short names
  bool has_all_hosts_ = false;
};

// Leaves out the pieces that training outlived. The pieces must outlive the result.
std::vector<Gathering> gather(const std::vector<Piece>& pieces);

}  // namespace backstay
