#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include "logs/job_prefix.h"

namespace backstay {

// Follows the Python tracebacks of one stream, in which those of many processes may be interleaved.
class Tracebacks {
 public:
  struct Verdict {
    bool is_frame = false;       // a place or a quoted line of source, which no rule should see
    std::string_view otherwise;  // the glyph of an exception that no rule knows
    std::string place;           // where that was raised
  };

  Verdict read(const JobLine& line);

 private:
  struct Open {
    std::string place;
    bool in_own_code = false;
    bool is_harmless = false;
    bool after_frame = false;
  };
  using Id = std::optional<std::uint32_t>;

  std::map<std::tuple<Id, Id, Id, Id>, Open> open_;
};

}  // namespace backstay
