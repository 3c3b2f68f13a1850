#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "os/descriptor.h"

namespace backstay {

struct FileEvent {
  // kWritten and kRead come when the file is closed, by how it was opened.
  enum class Kind : std::uint8_t { kNewFolder, kWritten, kRead, kRenamed, kRemoved };

  Kind kind = Kind::kWritten;
  std::string path;  // of one that was renamed, the old one
};

// What processes of this machine do to a file, or to the files in and below a folder. It follows no link.
class FolderWatch {
 public:
  [[nodiscard]] static Result<FolderWatch> start(const std::string& path);

  // Waits until there are some, for at most `patience`, or until `also` can be read. Each folder that was
  // there at the start is given as new.
  std::vector<FileEvent> events(Duration patience, int also = -1);

 private:
  bool add(const std::string& path);
  void add_tree(const std::string& folder);
  void take(int watch, std::uint32_t mask, const char* name);

  Descriptor inotify_;
  std::map<int, std::string> watched_;
  std::vector<FileEvent> events_;
};

}  // namespace backstay
