#pragma once

#include "checkpoint/reading.h"
#include "checkpoint/zip_check.h"

// The single files that PyTorch's users save. The message of a flaw names no file, unless reading it failed.
namespace backstay::ckpt {

template <typename... Args>
[[nodiscard]] tl::unexpected<Flaw> cannot_tell(fmt::format_string<Args...> format, Args&&... args) {
  return unreadable({fmt::format(format, std::forward<Args>(args)...)});
}

// With the path before its message, unless it is there.
Flaw in_file(const std::string& path, Flaw flaw);

// Whether these first bytes are those of torch.save's zip archive, or of its format before PyTorch 1.6.
bool starts_as_torch_save(std::string_view start);
// Whether it is meant as a zip archive, by either end; or is empty or begins with zeros, as after a crash.
[[nodiscard]] Checked<bool> should_be_zip(FileWindow& window, ByteRange range);
// What an outcome other than kMatches says of `subject`, such as "tensor fc.weight".
Flaw crc_flaw(CrcOutcome outcome, std::string_view subject);

[[nodiscard]] Checked<void> check_torch_save(const ReadableFile& file, Depth depth);

bool starts_as_safetensors(FileWindow& window, std::uint64_t offset);
// From `offset` to the end of the file. There is no checksum, so only the size is compared with the header.
[[nodiscard]] Checked<void> check_safetensors(FileWindow& window, std::uint64_t offset, Depth depth);

}  // namespace backstay::ckpt
