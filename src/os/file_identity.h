#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace backstay {

// Equal for every name of one file: other spellings, symbolic links and hard links.
struct FileIdentity {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size_bytes = 0;

  bool operator==(const FileIdentity& other) const { return device == other.device && inode == other.inode; }
};

// Nothing unless it is a regular file. "-" is standard input.
std::optional<FileIdentity> identity_of(const std::string& path);

}  // namespace backstay
