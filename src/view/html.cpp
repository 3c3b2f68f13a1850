#include "view/html.h"

#include <fmt/format.h>

#include <cmath>

#include "base/unicode.h"

namespace backstay {
namespace {

// Right for content and for an attribute in double quotes alike.
std::string escaped(std::string_view text) {
  constexpr std::string_view kSpecial = "&<>\"'";
  constexpr std::array<std::string_view, 5> kEntities{"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  std::string out;
  for (const char c : printable(text)) {
    const auto special = kSpecial.find(c);
    special == std::string_view::npos ? out += c : out += kEntities[special];
  }
  return out;
}

}  // namespace

Html::Html(std::string_view text) : markup_(escaped(text)) {}

Html& Html::operator+=(const Html& more) {
  markup_ += more.markup_;
  return *this;
}

Tag::Tag(HtmlName<kHtmlElements> name, std::string_view classes) : name_(name.text()) {
  if (!classes.empty()) append("class", classes);
}

Tag& Tag::set(HtmlName<kHtmlAttributes> name, std::string_view value) { return append(name.text(), value); }

Tag& Tag::set(HtmlName<kHtmlAttributes> name, double value) {
  return append(name.text(), fmt::format("{:g}", std::round(value * 100) / 100));
}

Tag& Tag::link_to(std::string_view id) { return append("href", fmt::format("#{}", id)); }

Tag& Tag::append(std::string_view name, std::string_view value) {
  attributes_ += fmt::format(" {}=\"{}\"", name, escaped(value));
  return *this;
}

Html Tag::around(const Html& content) const {
  Html element;
  element.markup_ = fmt::format("<{0}{1}>{2}</{0}>", name_, attributes_, content.markup_);
  return element;
}

}  // namespace backstay
