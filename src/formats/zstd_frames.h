#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "os/files.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace backstay {

// Appends one zstd frame, with its checksum, to a string that must outlive this.
class FrameWriter {
 public:
  explicit FrameWriter(std::string& out);

  void write(std::string_view bytes);
  void finish() { compress(true); }

 private:
  void compress(bool is_last);

  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> context_;
  std::string& out_;
  std::string waiting_;
};

// Reads a stream in which zstd frames lie among plain bytes. Errors do not name the stream.
class FrameReader {
 public:
  // `start` is what was already read from `rest`; both must outlive this.
  FrameReader(std::string_view start, ByteStream& rest);

  // Between frames. Gives fewer than `size` bytes only at the end of the stream.
  [[nodiscard]] Result<std::string> read_plain(std::size_t size);
  // Appends some more of the frame. False once the frame has ended and its checksum was right.
  [[nodiscard]] Result<bool> unpack(std::string& out);

  std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  Result<void> refill();

  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> context_;
  std::string_view waiting_;
  ByteStream& rest_;
  std::vector<char> buffer_;
  std::uint64_t bytes_read_;
};

}  // namespace backstay
