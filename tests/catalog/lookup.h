#pragma once

#include <string>
#include <string_view>

#include "catalog/catalog.h"

namespace backstay {

inline const Catalog& built_in_catalog() {
  static const Catalog catalog = Catalog::load().value();
  return catalog;
}

// A match in a few words, such as "pcie.ce @0000:37:00 detail"; "unknown" if there is none.
inline std::string verdict(const Message& message, const Catalog& catalog = built_in_catalog()) {
  const auto match = catalog.match(message);
  if (!match) return "unknown";
  std::string text = match->glyph->name;
  if (!match->component.empty()) text += " @" + match->component;
  if (match->count != 1) text += " x" + std::to_string(match->count);
  if (match->pid) text += " pid=" + std::to_string(*match->pid);
  for (const auto& [name, value] : match->facts) text += fmt::format(" {}={}", name, value);
  if (match->cleared) text += " cleared";
  if (match->detail) text += " detail";
  return text;
}

inline std::string kernel(std::string_view text) { return verdict({.text = text}); }

}  // namespace backstay
