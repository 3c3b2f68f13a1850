#include "checkpoint/checksum.h"

#include <xxhash.h>

#include "base/text.h"

// Not every build of the library has it. It gives the same values, three times as fast.
extern "C" XXH64_hash_t XXH3_64bits_dispatch(const void* input, size_t size)  // NOLINT(*-identifier-naming)
    __attribute__((weak));

namespace backstay::ckpt {

std::uint64_t checksum(std::string_view bytes) {
  return (XXH3_64bits_dispatch != nullptr ? XXH3_64bits_dispatch : XXH3_64bits)(bytes.data(), bytes.size());
}

std::string to_hex(std::uint64_t checksum) { return fmt::format("{:016x}", checksum); }

std::string seal(std::string_view body) {
  body = trim_right(body);
  return fmt::format("{{\"xxh3\":\"{}\",\"body\":{}}}\n", to_hex(checksum(body)), body);
}

std::optional<Json> unseal(std::string_view line) {
  const std::size_t around = seal("").size();
  const std::size_t after = std::string_view("}\n").size();
  if (line.size() <= around) return std::nullopt;
  const std::string_view body = line.substr(around - after, line.size() - around);
  if (seal(body) != line) return std::nullopt;
  auto json = parse_json(body);
  if (!json) return std::nullopt;
  return std::move(*json);
}

std::optional<std::uint64_t> whole_number(const Json& value) {
  return value.kind == Json::Kind::kNumber ? parse_u64(value.text) : std::nullopt;
}

std::optional<Time> stored_time(const Json& value) {
  constexpr std::uint64_t kLatestTime = 1ULL << 57;
  const auto number = whole_number(value);
  return number && *number <= kLatestTime ? std::optional(Time(Duration(*number))) : std::nullopt;
}

}  // namespace backstay::ckpt
