#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace backstay {

// Bytes read once, from start to end.
class ByteStream {
 public:
  virtual ~ByteStream() = default;
  // Returns how many bytes it put in `buffer`: 0 only at the end. An error does not name the stream.
  [[nodiscard]] virtual Result<std::size_t> read(std::span<char> buffer) = 0;
};

// The text must outlive the stream.
class MemoryStream final : public ByteStream {
 public:
  explicit MemoryStream(std::string_view text) : text_(text) {}
  Result<std::size_t> read(std::span<char> buffer) override;

 private:
  std::string_view text_;
};

// A file, a pipe, or standard input for "-". A device such as /dev/kmsg ends when it has nothing more to say.
class InputFile final : public ByteStream {
 public:
  [[nodiscard]] static Result<InputFile> open(const std::string& path);
  InputFile(InputFile&& other) noexcept;
  InputFile& operator=(InputFile&&) = delete;
  ~InputFile() override;

  Result<std::size_t> read(std::span<char> buffer) override;
  // The present, for anything but a regular file.
  Time modified() const { return modified_; }

 private:
  explicit InputFile(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
  Time modified_;
};

[[nodiscard]] Result<std::string> read_all(ByteStream& stream, std::size_t limit_bytes);
// The errors of these two name the path.
[[nodiscard]] Result<std::string> read_file(const std::string& path, std::size_t limit_bytes = 1U << 30);
// Creates the folders on the way. Not durable: for what can be written again.
[[nodiscard]] Result<void> write_file(const std::string& path, std::string_view text);

bool is_folder(const std::string& path);
// Absolute and without links; the path as it is if that cannot be had.
std::string real_path(const std::string& path);

struct FileList {
  std::vector<std::string> paths;     // sorted; each starts with the root
  std::vector<std::string> warnings;  // about what could not be listed
};

// The regular files in and below a folder, or the path itself if it is anything else. Follows links, but
// enters no folder twice. Fails only if `root` is not there.
[[nodiscard]] Result<FileList> list_files(const std::string& root);

// A new folder under $TMPDIR, removed with all that it holds when this goes.
class TemporaryFolder {
 public:
  [[nodiscard]] static Result<TemporaryFolder> create();
  TemporaryFolder(TemporaryFolder&& other) noexcept;
  TemporaryFolder& operator=(TemporaryFolder&&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }

 private:
  explicit TemporaryFolder(std::string path) : path_(std::move(path)) {}

  std::string path_;
};

}  // namespace backstay
