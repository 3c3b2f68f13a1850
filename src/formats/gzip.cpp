#include "formats/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <optional>
#include <vector>

namespace backstay {
namespace {

constexpr int kGzipWindowBits = 16 + MAX_WBITS;

class GzipStream final : public ByteStream {
 public:
  GzipStream(std::string_view start, ByteStream& rest) : rest_(rest) {
    offer(start);
    if (inflateInit2(&zlib_, kGzipWindowBits) != Z_OK) error_ = Error{"out of memory"};
  }
  GzipStream(const GzipStream&) = delete;
  GzipStream& operator=(const GzipStream&) = delete;
  ~GzipStream() override { inflateEnd(&zlib_); }

  Result<std::size_t> read(std::span<char> buffer) override {
    zlib_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    zlib_.avail_out = static_cast<uInt>(buffer.size());
    while (zlib_.avail_out == buffer.size() && !ended_ && !error_) step();
    const std::size_t size = buffer.size() - zlib_.avail_out;
    if (size > 0 || !error_) return size;
    ended_ = true;
    return fail(*std::exchange(error_, std::nullopt));
  }

 private:
  void offer(std::string_view bytes) {
    zlib_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    zlib_.avail_in = static_cast<uInt>(bytes.size());
  }

  void refill() {
    const auto size = rest_.read(input_);
    offer({input_.data(), size.value_or(0)});
    if (!size) error_ = size.error();
    if (size == 0U && !between_members_) error_ = Error{"truncated gzip data"};
    ended_ = size == 0U && between_members_;
  }

  // A file may be several gzip members end to end, and may be padded with zeros.
  void step() {
    if (between_members_ && zlib_.avail_in == 0) return refill();
    if (between_members_ && *zlib_.next_in == 0) {
      ended_ = true;
      return;
    }
    const int status = inflate(&zlib_, Z_NO_FLUSH);
    between_members_ = status == Z_STREAM_END;
    if (between_members_) {
      inflateReset(&zlib_);
    } else if (status == Z_BUF_ERROR) {
      refill();
    } else if (status != Z_OK) {
      error_ = Error{fmt::format("damaged gzip data ({})", zlib_.msg != nullptr ? zlib_.msg : "no detail")};
    }
  }

  ByteStream& rest_;
  z_stream zlib_{};
  std::vector<char> input_ = std::vector<char>(32 << 10);
  bool between_members_ = false;
  bool ended_ = false;
  std::optional<Error> error_;
};

}  // namespace

std::unique_ptr<ByteStream> open_gzip(std::string_view start, ByteStream& rest) {
  return std::make_unique<GzipStream>(start, rest);
}

}  // namespace backstay
