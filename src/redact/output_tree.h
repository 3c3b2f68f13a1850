#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "os/durable_file.h"
#include "os/staging_folder.h"

namespace backstay {

// Files that are gathered aside, and become a folder, an archive or a single file with finish().
class OutputTree {
 public:
  // Fails if `path` is a folder that holds something, or a file.
  [[nodiscard]] static Result<OutputTree> create(const std::string& path, Readers readers);

  // Any name will do, since archives choose them: it is made one that is new and stays inside.
  void begin_file(std::string_view name, Time modified);
  // After an error nothing more is written, and finish() gives that error too.
  [[nodiscard]] Result<void> append(std::string_view bytes);
  [[nodiscard]] Result<void> finish();

  std::size_t files() const { return members_.size(); }

 private:
  struct Member {
    std::string name;
    Time modified;
  };

  OutputTree(std::string path, StagingFolder aside, Readers readers)
      : path_(std::move(path)), aside_(std::move(aside)), readers_(readers) {}
  std::string free_name(std::string_view name);
  Result<void> write_archive() const;
  Result<void> write_single_file() const;

  std::string path_;
  StagingFolder aside_;
  Readers readers_;
  std::vector<Member> members_;
  std::set<std::string> files_;
  std::set<std::string> folders_;
  std::optional<Error> error_;
};

}  // namespace backstay
