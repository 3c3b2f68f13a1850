#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace backstay {

// Files and folders whose owner matters. Errors name the path.

// Creates it, and the folders on the way, for their owner alone. Those that exist are left as they are.
[[nodiscard]] Result<void> make_private_folder(const std::string& path);
// Whether we could make it and write in it. Changes nothing.
[[nodiscard]] Result<void> check_folder_can_be(const std::string& path);
// Within one file system.
[[nodiscard]] Result<void> rename_folder(const std::string& from, const std::string& to);

// The paths that a shell pattern matches, sorted.
std::vector<std::string> matching_paths(const std::string& pattern);
// A pattern that matches just this text.
std::string as_pattern(std::string_view text);

// When a regular file was last written. Fails if we cannot read it, or if it is not this user's.
[[nodiscard]] Result<Time> check_file_of(std::optional<std::uint32_t> owner, const std::string& path);

// Hands over the bytes of such a file, checked as it is opened, so that its owner cannot have us read another
// by a link. Of one past the limit it gives the start and the end, and returns how much it left out.
[[nodiscard]] Result<std::uint64_t> read_file_of(std::optional<std::uint32_t> owner, const std::string& path,
                                                 std::uint64_t limit_bytes,
                                                 const std::function<void(std::string_view)>& take);

}  // namespace backstay
