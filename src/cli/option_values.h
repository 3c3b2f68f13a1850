#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "cli/command.h"

namespace backstay {

// It must have a unit, and be above zero.
[[nodiscard]] Result<Duration> duration_of(const Arguments& arguments, std::string_view name,
                                           Duration otherwise);
[[nodiscard]] Result<Duration> duration_or_zero_of(const Arguments& arguments, std::string_view name,
                                                   Duration otherwise);

// Which of `known` was given; the first if the option was not.
[[nodiscard]] Result<std::size_t> choice_of(const Arguments& arguments, std::string_view name,
                                            const std::vector<std::string_view>& known);

// The hosts of all the lists given, each once, in the order given.
[[nodiscard]] Result<std::vector<std::string>> hosts_of(const Arguments& arguments, std::string_view name);

}  // namespace backstay
