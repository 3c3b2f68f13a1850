#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "os/durable_file.h"

namespace backstay {

// A folder that only its owner can read, which many threads fill. A failure to write does not stop them:
// status() gives the first.
class Bundle {
 public:
  // Appears, if anything was written to it, when this goes.
  class File {
   public:
    File(Bundle& bundle, std::string name) : bundle_(bundle), name_(std::move(name)) {}
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File();

    void write(std::string_view bytes);
    std::uint64_t size_bytes() const { return size_bytes_; }

   private:
    void flush(std::size_t size);

    Bundle& bundle_;
    std::string name_;
    std::optional<Result<DurableFile>> file_;
    std::string held_;  // it may end with the start of the password
    std::uint64_t size_bytes_ = 0;
  };

  // The password is starred out of all that is written, should a log or a BMC quote it.
  explicit Bundle(std::string folder, std::string password = "");

  void write(std::string name, std::string_view text) { File(*this, std::move(name)).write(text); }
  [[nodiscard]] Result<void> status() const { return status_; }

 private:
  Result<DurableFile> create(const std::string& name) const;
  void check(const Result<void>& result);

  std::string folder_;
  std::string password_;
  std::mutex mutex_;
  Result<void> status_;
};

// Text from outside as one part of a path: all but letters, digits and ".+-_" becomes '_'.
std::string as_file_name(std::string_view text);

}  // namespace backstay
