#pragma once

#include <cstddef>
#include <string_view>

#include "logs/record.h"
#include "logs/stamps.h"

namespace backstay {

// A line of a job's output, with what its launchers and libraries put before it taken apart.
struct JobLine {
  JobContext job;
  std::string_view printer;  // the host or pod, where a prefix names it
  std::string_view address;  // of that
  Stamp stamp;               // one with no year stands in kPlaceholderYear
  bool is_marked = false;    // by a prefix that only jobs have
  bool is_routine = false;   // logged below the level of an error
  std::string_view message;  // with its indentation
};

// Takes off the prefixes, in whatever order they are stacked.
JobLine peel_prefixes(std::string_view text);

// Where another writer's line starts within a message, as after a progress bar; or npos.
std::size_t find_glued_line(std::string_view message);

// The stamp of "kubectl logs --timestamps", which a syslog parser would misread.
inline bool has_container_stamp(std::string_view text) {
  return text.size() >= 30 && text[29] == 'Z' && text[19] == '.' && text[10] == 'T';
}

}  // namespace backstay
