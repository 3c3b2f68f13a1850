#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace backstay {

struct SshOptions {
  std::string config_file;  // in place of the user's own
  Duration connect_limit = std::chrono::seconds(10);
};

// Starts a shell on "HOST" or "USER@HOST" that reads its script from standard input. It never prompts, and
// forwards nothing.
std::vector<std::string> ssh_shell(const std::string& destination, const SshOptions& options);

enum class SshFailure : std::uint8_t {
  kNoAnswer,  // the host, or the path to it, is down
  kRefused,   // it is up, and did not let us in or is not trusted
  kOurs,      // this says nothing of the host
};

// By what ssh printed on standard error, when asked for "HOST" or "USER@HOST".
SshFailure judge_ssh_failure(std::string_view errors, std::string_view destination);

}  // namespace backstay
