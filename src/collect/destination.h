#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "formats/archive_writer.h"
#include "os/files.h"

namespace backstay {

// Where a bundle goes: a folder, or an archive by way of a temporary folder. Nothing is ever overwritten, and
// a path that will not do is refused before any host is asked.
class Destination {
 public:
  [[nodiscard]] static Result<Destination> open(const std::string& path);

  // To be filled.
  const std::string& folder() const { return staging_ ? staging_->path() : path_; }
  [[nodiscard]] Result<void> finish();

 private:
  std::string path_;
  std::optional<TemporaryFolder> staging_;
  std::optional<ArchiveWriter> archive_;
};

}  // namespace backstay
