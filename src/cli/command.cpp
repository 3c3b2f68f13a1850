#include "cli/command.h"

#include "base/text.h"
#include "base/unicode.h"

namespace backstay {

std::vector<std::string> Arguments::all(std::string_view name) const {
  const auto found = given.find(name);
  return found == given.end() ? std::vector<std::string>() : found->second;
}

std::string Arguments::one(std::string_view name, std::string_view otherwise) const {
  const auto values = all(name);
  return values.empty() ? std::string(otherwise) : values.back();
}

Result<std::uint64_t> Arguments::number(std::string_view name, std::uint64_t otherwise, std::uint64_t least,
                                        std::uint64_t most) const {
  if (!has(name)) return otherwise;
  const auto value = parse_u64(one(name));
  if (value && *value >= least && *value <= most) return *value;
  return fail("{}: expected a whole number from {} to {}, found \"{}\"", name, least, most, one(name));
}

void Console::warn(std::string_view message) const {
  err(fmt::format("backstay: warning: {}\n", printable(message)));
}

}  // namespace backstay
