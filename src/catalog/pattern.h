#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace backstay {

// An RE2 expression over bytes, so that time is linear and text need not be UTF-8. It is compiled when first
// used, because a run needs few of the catalogue's patterns. Safe to share between threads.
class Pattern {
 public:
  struct Capture {
    std::string_view name;
    std::string_view text;
  };

  explicit Pattern(std::string_view expression);

  // An expression that fails this matches nothing.
  [[nodiscard]] Result<void> check() const;
  std::vector<std::string> group_names() const;

  bool occurs_in(std::string_view text) const;
  // The first match.
  std::optional<std::string_view> find(std::string_view text) const;
  // The named groups that took part in the first match. Nothing if there is no match.
  std::optional<std::vector<Capture>> capture(std::string_view text) const;

 private:
  struct Compiled;
  std::shared_ptr<Compiled> compiled_;
};

}  // namespace backstay
