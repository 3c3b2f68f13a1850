#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "formats/yaml.h"

namespace backstay {

// Reads the members of one YAML map into variables. A member that is absent leaves its variable alone. The
// first mistake is kept, so that the caller checks once, at the end.
class Fields {
 public:
  // `file` and `map` must outlive this.
  Fields(std::string_view file, const Yaml& map, const std::vector<std::string_view>& known_keys);

  void require(const std::vector<std::string_view>& keys);
  void text(std::string_view key, std::string& value);
  void number(std::string_view key, std::uint64_t& value);
  void flag(std::string_view key, bool& value);

  // `names` are in the order of the enum.
  template <typename Enum>
  void choice(std::string_view key, std::span<const std::string_view> names, Enum& value) {
    if (const auto index = index_among(key, names)) value = static_cast<Enum>(*index);
  }

  // Notes a mistake at this key's value, or at the map if it has no such key.
  void refuse(std::string_view key, std::string_view message);
  [[nodiscard]] const Result<void>& result() const { return result_; }

 private:
  const Yaml* scalar(std::string_view key);
  std::optional<std::size_t> index_among(std::string_view key, std::span<const std::string_view> names);
  void refuse_at(Yaml::Place place, std::string_view message);

  std::string_view file_;
  const Yaml& map_;
  Result<void> result_;
};

}  // namespace backstay
