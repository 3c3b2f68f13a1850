#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace backstay {

// A private folder in which output is put together before it is moved into place. It is removed, with what is
// left in it, when this goes. Errors name the path.
class StagingFolder {
 public:
  // On the file system of `target`, whose folders it creates; for "-", under $TMPDIR.
  [[nodiscard]] static Result<StagingFolder> create_beside(const std::string& target);
  StagingFolder(StagingFolder&& other) noexcept;
  StagingFolder& operator=(StagingFolder&&) = delete;
  ~StagingFolder();

  std::string path_of(std::string_view name) const;
  // Creates the file, and the folders on the way, if need be.
  [[nodiscard]] Result<void> append(std::string_view name, std::string_view bytes) const;
  // Leaves all of the content to its owner alone, wherever it is moved.
  [[nodiscard]] Result<void> make_private() const;
  // `name` is a file, or "" for all of the content; then `target` may be an empty folder.
  [[nodiscard]] Result<void> move_out(std::string_view name, const std::string& target) const;

 private:
  explicit StagingFolder(std::string path) : path_(std::move(path)) {}

  std::string path_;
};

}  // namespace backstay
