#pragma once

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include "diagnose/folder.h"

namespace backstay {

// Folds one stream of a job's output, whatever clocks it mixes. Lines that no rule knows are not kept: they
// are the job's own business.
class JobFolder {
 public:
  JobFolder(Workbench& bench, const Origin& origin, std::string_view host)
      : bench_(bench), source_{.origin = origin, .host = std::string(host), .channel = Channel::kJob} {}

  // False for a line about the host, which belongs with the host's own.
  bool add(const Record& record);

  bool overflowed() const { return remarks_.overflowed(); }
  Source finish();

 private:
  const Catalog::Candidates& candidates_for(std::string_view message);
  void note_speaker(const Record& record);

  Workbench& bench_;
  Source source_;
  Remarks remarks_;
  tsl::robin_map<std::uint64_t, Catalog::Candidates> by_shape_;
  tsl::robin_set<std::uint64_t> speakers_;
};

}  // namespace backstay
