#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace backstay {

// The named parts of a message, such as a collective's number or a peer's address.
struct Values {
  struct Item {
    std::string name;
    std::string text;

    bool operator==(const Item&) const = default;
  };

  std::vector<Item> items;

  // An empty text is left out.
  Values& add(std::string_view name, std::string_view text);
  Values& add(std::string_view name, std::int64_t number) { return add(name, std::to_string(number)); }

  // Empty if there is no such value.
  std::string_view text(std::string_view name) const;
  std::optional<std::int64_t> number(std::string_view name) const;

  bool operator==(const Values&) const = default;
};

}  // namespace backstay
