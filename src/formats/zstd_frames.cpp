#include "formats/zstd_frames.h"

#include <zstd.h>

#include <cstdlib>

namespace backstay {
namespace {

constexpr int kLevel = 6;
constexpr int kMaxWindowLog = 24;  // the level needs 21
constexpr std::size_t kBatchBytes = 1 << 20;
constexpr std::size_t kStepBytes = 32 << 10;

}  // namespace

FrameWriter::FrameWriter(std::string& out) : context_(ZSTD_createCCtx(), ZSTD_freeCCtx), out_(out) {
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, kLevel);
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
}

// Given a small frame in one piece, zstd notes its size, and a reader needs no larger a window than that.
void FrameWriter::write(std::string_view bytes) {
  waiting_ += bytes;
  if (waiting_.size() >= kBatchBytes) compress(false);
}

void FrameWriter::compress(bool is_last) {
  ZSTD_inBuffer input{waiting_.data(), waiting_.size(), 0};
  for (std::size_t left = 1; input.pos < input.size || (is_last && left > 0);) {
    const std::size_t used = out_.size();
    out_.resize(used + kStepBytes);
    ZSTD_outBuffer output{out_.data() + used, kStepBytes, 0};
    left = ZSTD_compressStream2(context_.get(), &output, &input, is_last ? ZSTD_e_end : ZSTD_e_continue);
    if (ZSTD_isError(left) != 0) std::abort();  // only for want of memory
    out_.resize(used + output.pos);
  }
  waiting_.clear();
}

FrameReader::FrameReader(std::string_view start, ByteStream& rest)
    : context_(ZSTD_createDCtx(), ZSTD_freeDCtx), waiting_(start), rest_(rest), bytes_read_(start.size()) {
  ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, kMaxWindowLog);
}

Result<void> FrameReader::refill() {
  if (!waiting_.empty()) return {};
  buffer_.resize(kStepBytes);
  const auto size = rest_.read(buffer_);
  if (!size) return fail(size.error());
  waiting_ = {buffer_.data(), *size};
  bytes_read_ += *size;
  return {};
}

Result<std::string> FrameReader::read_plain(std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) {
    if (const auto filled = refill(); !filled) return fail(filled.error());
    if (waiting_.empty()) break;
    const auto part = waiting_.substr(0, size - bytes.size());
    bytes += part;
    waiting_.remove_prefix(part.size());
  }
  return bytes;
}

Result<bool> FrameReader::unpack(std::string& out) {
  if (const auto filled = refill(); !filled) return fail(filled.error());
  const std::size_t used = out.size();
  out.resize(used + kStepBytes);
  ZSTD_inBuffer input{waiting_.data(), waiting_.size(), 0};
  ZSTD_outBuffer output{out.data() + used, kStepBytes, 0};
  const std::size_t left = ZSTD_decompressStream(context_.get(), &output, &input);
  out.resize(used + output.pos);
  if (ZSTD_isError(left) != 0) return fail("{}", ZSTD_getErrorName(left));
  if (left > 0 && waiting_.empty() && output.pos == 0) return fail("it ends too soon");
  waiting_.remove_prefix(input.pos);
  return left > 0;
}

}  // namespace backstay
