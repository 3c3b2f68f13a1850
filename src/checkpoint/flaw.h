#pragma once

#include "base/result.h"

namespace backstay::ckpt {

// Why stored bytes cannot be used. The message names the file.
struct Flaw {
  std::string message;
  bool is_damage = true;  // false if the file could not be read, so that nothing is known of it
};

template <typename T>
using Checked = tl::expected<T, Flaw>;

template <typename... Args>
[[nodiscard]] tl::unexpected<Flaw> damaged(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Flaw{fmt::format(format, std::forward<Args>(args)...)});
}

[[nodiscard]] inline tl::unexpected<Flaw> unreadable(const Error& error) {
  return tl::unexpected(Flaw{error.message, false});
}

}  // namespace backstay::ckpt
