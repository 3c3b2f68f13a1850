#pragma once

#include "base/unicode.h"
#include "os/files.h"

namespace backstay {

// UTF-16 as UTF-8.
class Utf16Stream final : public ByteStream {
 public:
  Utf16Stream(std::string_view start, ByteStream& rest, Encoding encoding)
      : raw_(start), rest_(rest), encoding_(encoding) {}

  Result<std::size_t> read(std::span<char> buffer) override {
    while (decoded_.empty()) {
      raw_.erase(0, append_utf16(decoded_, raw_, encoding_));
      if (!decoded_.empty()) break;
      const auto size = rest_.read(buffer);
      if (!size || *size == 0) return size;
      raw_.append(buffer.data(), *size);
    }
    const auto size = decoded_.copy(buffer.data(), buffer.size());
    decoded_.erase(0, size);
    return size;
  }

 private:
  std::string raw_;
  std::string decoded_;
  ByteStream& rest_;
  Encoding encoding_;
};

}  // namespace backstay
