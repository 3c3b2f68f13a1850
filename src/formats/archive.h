#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/time.h"
#include "os/files.h"

namespace backstay {

// Whether these first bytes (give 512 if there are that many) are those of tar, zip, gzip, zstd, xz or bzip2.
bool is_archive(std::string_view start);

struct ArchiveMember {
  std::string name;  // empty for the content of a compressed file, which may be an archive in turn
  std::optional<Time> modified;
  ByteStream& content;
};

// Streams each regular member to `visit`; nothing is written to disk. `start` is what was already read from
// `rest`. Members before any damage are delivered. An error does not name the archive.
// Expansion is limited. An archive inside another shares its limit, if `rest` is that member's `content`.
[[nodiscard]] Result<void> for_each_member(std::string_view start, ByteStream& rest,
                                           const std::function<void(const ArchiveMember&)>& visit);

}  // namespace backstay
