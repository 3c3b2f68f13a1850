#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/time.h"
#include "os/durable_file.h"
#include "os/files.h"

namespace backstay {

// Whether the name ends in .tar, .tar.gz, .tgz, .tar.zst or .tzst.
bool is_tar_name(std::string_view path);

// Whether a member of this name stays inside the folder that it is unpacked into.
bool stays_inside(std::string_view member_name);

// Streams a tar archive, compressed as its name says. It appears at its path only with finish(). Members
// carry no owner. Not for use by two threads at once. Errors name the archive.
class ArchiveWriter {
 public:
  [[nodiscard]] static Result<ArchiveWriter> create(const std::string& path,
                                                    Readers readers = Readers::kAsUmaskAllows);
  ArchiveWriter(ArchiveWriter&& other) noexcept;
  ArchiveWriter& operator=(ArchiveWriter&&) = delete;
  ~ArchiveWriter();

  [[nodiscard]] Result<void> add(const std::string& name, std::string_view content, Time modified);
  // Takes `size_bytes` from the stream, which must have that many.
  [[nodiscard]] Result<void> add(const std::string& name, ByteStream& content, std::uint64_t size_bytes,
                                 Time modified);
  // A regular file, with its time of modification.
  [[nodiscard]] Result<void> add_file(const std::string& name, const std::string& path);
  [[nodiscard]] Result<void> finish();

 private:
  struct State;
  explicit ArchiveWriter(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace backstay
