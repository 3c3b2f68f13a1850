#pragma once

#include <functional>
#include <future>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "os/live_log.h"

namespace backstay::chaos {

// Gives each line of a growing file once. A file that is not there has none yet. It is read on another
// thread, since a fault may well stall its mount.
class NewLines {
 public:
  NewLines(const std::string& path, Duration patience) : NewLines(path, follow_file(path, {}), patience) {}
  NewLines(std::string path, std::shared_ptr<LiveLog> log, Duration patience);

  // After a failure for want of an answer, the next call goes on waiting for it, so that no line is lost.
  [[nodiscard]] Result<void> read(const std::function<void(std::string_view)>& take) const;
  // Whether the last read found no file.
  bool is_absent() const { return reading_->is_absent; }

 private:
  struct Batch {
    std::vector<std::string> lines;
    Result<void> end;
    bool has_more = false;
    bool is_absent = false;
  };
  struct Reading {
    std::future<Batch> pending;
    bool is_absent = false;
  };
  static Batch read_batch(const std::string& path, LiveLog& log);
  bool awaits_batch() const;

  std::string path_;
  std::shared_ptr<LiveLog> log_;
  Duration patience_;
  std::shared_ptr<Reading> reading_ = std::make_shared<Reading>();
};

}  // namespace backstay::chaos
