#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "logs/header.h"

namespace backstay {

// The fast path of parse_header(). Within a syslog file, one line's header is the last one's with another
// time of day and another program, so the rest is compared and not parsed again.
class SyslogForm {
 public:
  // Takes the form of a line that parse_header() has just parsed, if that is of the usual kind.
  void learn(std::string_view line, const Header& header);
  // Gives what parse_header() would, or false if the line has another form.
  bool parse(std::string_view line, Header& header) const;

 private:
  std::string start_;         // up to and with the space after the host; empty if nothing is learnt
  std::size_t time_at_ = 0;   // "HH:MM:SS"
  std::size_t time_end_ = 0;  // after any six digits of fraction
  std::size_t host_size_ = 0;
  Stamp midnight_;
};

}  // namespace backstay
