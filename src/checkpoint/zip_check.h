#pragma once

#include <span>
#include <string>
#include <vector>

#include "checkpoint/flaw.h"
#include "os/disk.h"

// Checks zip archives where they lie, several to a file, in memory that does not grow with their members.
// The message of damage names no file.
namespace backstay::ckpt {

struct ByteRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  std::uint64_t size() const { return end - begin; }
};

// Small reads of a file, of which neighbours share one call.
class FileWindow {
 public:
  explicit FileWindow(const ReadableFile& file) : file_(file) {}

  const ReadableFile& file() const { return file_; }
  // The view lasts until the next call. Bytes past the file's end are damage.
  [[nodiscard]] Checked<std::string_view> read(std::uint64_t offset, std::uint64_t size);

 private:
  const ReadableFile& file_;
  std::uint64_t begin_ = 0;
  std::string bytes_;
};

// The number that up to eight bytes make.
std::uint64_t little_endian(std::string_view bytes);

struct ZipMember {
  std::string name;
  ByteRange data;  // in the file
  std::uint64_t plain_size = 0;
  std::uint32_t crc = 0;
  std::uint16_t method = 0;
};

// Where the archive begins whose last byte is just before `end`.
[[nodiscard]] Checked<std::uint64_t> find_zip_start(FileWindow& window, std::uint64_t end);
// Reads all but the members' data, and compares each local header and data descriptor with the directory.
[[nodiscard]] Checked<std::vector<ZipMember>> read_zip(FileWindow& window, ByteRange archive);

enum class CrcOutcome : std::uint8_t { kMatches, kDiffers, kAbsent, kUnknownMethod };

// Reads the members' data, on several threads, and gives an outcome for each.
[[nodiscard]] Checked<std::vector<CrcOutcome>> check_crcs(const ReadableFile& file,
                                                          std::span<const ZipMember> members);

}  // namespace backstay::ckpt
