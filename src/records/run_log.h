#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace backstay {

// What a "backstay.run/1" (docs/run-events.md) says of the pace of each attempt that made steps.
struct RunLog {
  struct Attempt {
    std::vector<std::string> hosts;
    std::uint64_t world_size = 0;
    double step_seconds = 0;
    std::optional<double> data_seconds;  // of each step, waiting for its input
  };

  std::vector<Attempt> attempts;
  std::vector<std::string> warnings;  // each names the file
};

// A damaged line, such as the last of a killed job, is a warning.
[[nodiscard]] Result<RunLog> read_run_log(const std::string& path);
[[nodiscard]] Result<RunLog> parse_run_log(std::string_view text, const std::string& path);

}  // namespace backstay
