#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace backstay {

// A piece of well-formed markup. The only ways in are text, which is made printable and escaped, and Tag; so
// escaping cannot be forgotten.
class Html {
 public:
  Html() = default;
  // Implicit, so that text stands wherever markup may.
  Html(std::string_view text);
  Html(const std::string& text) : Html(std::string_view(text)) {}
  Html(const char* text) : Html(std::string_view(text)) {}

  Html& operator+=(const Html& more);

  bool empty() const { return markup_.empty(); }
  const std::string& markup() const { return markup_; }

 private:
  friend class Tag;

  std::string markup_;
};

// Nothing in these lists loads, runs or styles anything, or reads its content as other than text.
inline constexpr auto kHtmlElements = std::to_array<std::string_view>(
    {"a",      "article", "b",  "code", "dd",   "details", "div",   "dl",      "dt",
     "footer", "h1",      "h2", "h3",   "h4",   "header",  "li",    "line",    "main",
     "nav",    "ol",      "p",  "path", "rect", "section", "span",  "summary", "svg",
     "table",  "tbody",   "td", "text", "th",   "thead",   "title", "tr",      "ul"});
inline constexpr auto kHtmlAttributes =
    std::to_array<std::string_view>({"aria-hidden", "aria-label", "d", "height", "id", "role", "scope",
                                     "viewBox", "width", "x", "x1", "x2", "y", "y1", "y2"});

// A literal from one of those lists. Any other name does not compile.
template <const auto& kAllowed>
class HtmlName {
 public:
  consteval HtmlName(const char* name) : name_(name) {
    if (std::ranges::find(kAllowed, name_) == kAllowed.end()) throw "this name is not allowed";
  }

  std::string_view text() const { return name_; }

 private:
  std::string_view name_;
};

// Makes an element of HTML or inline SVG: Tag("p", "note")("On ", Tag("b")(host)).
class Tag {
 public:
  explicit Tag(HtmlName<kHtmlElements> name, std::string_view classes = "");

  Tag& set(HtmlName<kHtmlAttributes> name, std::string_view value);
  Tag& set(HtmlName<kHtmlAttributes> name, double value);
  // Links lead only to an id on the same page.
  Tag& link_to(std::string_view id);

  template <typename... Children>
  Html operator()(const Children&... children) const {
    Html content;
    ((content += children), ...);
    return around(content);
  }

 private:
  Tag& append(std::string_view name, std::string_view value);
  Html around(const Html& content) const;

  std::string_view name_;
  std::string attributes_;
};

}  // namespace backstay
