#include "catalog/pattern.h"

#include <re2/re2.h>

#include <mutex>

namespace backstay {
namespace {

re2::StringPiece piece(std::string_view text) { return {text.data(), text.size()}; }
std::string_view view(re2::StringPiece text) { return {text.data(), text.size()}; }

}  // namespace

struct Pattern::Compiled {
  std::string expression;
  std::once_flag once;
  std::optional<RE2> regex;

  const RE2& get() {
    std::call_once(once, [this] {
      RE2::Options options(RE2::Latin1);
      options.set_log_errors(false);
      options.set_dot_nl(true);
      regex.emplace(expression, options);
    });
    return *regex;
  }
};

Pattern::Pattern(std::string_view expression) : compiled_(std::make_shared<Compiled>()) {
  compiled_->expression = expression;
}

Result<void> Pattern::check() const {
  if (!compiled_->get().ok()) return fail("bad pattern: {}", compiled_->get().error());
  return {};
}

std::vector<std::string> Pattern::group_names() const {
  std::vector<std::string> names;
  for (const auto& [index, name] : compiled_->get().CapturingGroupNames()) names.push_back(name);
  return names;
}

bool Pattern::occurs_in(std::string_view text) const {
  return compiled_->get().Match(piece(text), 0, text.size(), RE2::UNANCHORED, nullptr, 0);
}

std::optional<std::string_view> Pattern::find(std::string_view text) const {
  re2::StringPiece found;
  if (!compiled_->get().Match(piece(text), 0, text.size(), RE2::UNANCHORED, &found, 1)) return std::nullopt;
  return view(found);
}

std::optional<std::vector<Pattern::Capture>> Pattern::capture(std::string_view text) const {
  const RE2& regex = compiled_->get();
  const auto& names = regex.CapturingGroupNames();
  // Asked for no groups, RE2 needs only its quickest engine.
  const int wanted = names.empty() ? 0 : names.rbegin()->first + 1;
  std::vector<re2::StringPiece> groups(wanted);
  if (!regex.Match(piece(text), 0, text.size(), RE2::UNANCHORED, groups.data(), wanted)) return std::nullopt;
  std::vector<Capture> captures;
  captures.reserve(names.size());
  for (const auto& [index, name] : names) {
    if (!groups[index].empty()) captures.push_back({.name = name, .text = view(groups[index])});
  }
  return captures;
}

}  // namespace backstay
