#pragma once

#include <optional>
#include <string_view>

#include "logs/stamps.h"

namespace backstay {

// What stands before the message in a line of syslog, of the journal as text, of dmesg or of /dev/kmsg.
struct Header {
  Stamp stamp;
  std::optional<Duration> uptime;
  std::optional<Duration> delta;  // since the line before, in dmesg's relative form
  std::string_view host;
  std::string_view program;  // as in "sshd[123]: "
  std::string_view message;
};

// False if the line has no such header. `likely_host` is that of the line before: it saves checks, and is
// recognised even where no program name follows it.
bool parse_header(std::string_view line, std::string_view likely_host, Header& header);

// The rest of a syslog line, once its stamp and host are known.
void parse_after_host(std::string_view rest, Header& header);

}  // namespace backstay
