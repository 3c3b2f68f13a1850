#include "formats/json_documents.h"

#include <algorithm>
#include <string>

#include "base/text.h"

namespace backstay {
namespace {

// Of the string that starts `text`, with its quotes.
std::size_t string_length(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

// Of the object or array that starts `text`; all of the text if it does not end.
std::size_t document_length(std::string_view text) {
  std::size_t depth = 0;
  for (std::size_t i = 0; i < text.size(); i += text[i] == '"' ? string_length(text.substr(i)) : 1) {
    if (text[i] == '{' || text[i] == '[') ++depth;
    if (text[i] != '}' && text[i] != ']') continue;
    if (depth <= 1) return i + 1;
    --depth;
  }
  return text.size();
}

std::string_view skip_space_and_comments(std::string_view text) {
  text = trim_left(text);
  while (text.starts_with("//") || text.starts_with('#') || text.starts_with("```")) {
    text = trim_left(text.substr(std::min(text.size(), text.find_first_of("\r\n"))));
  }
  return text;
}

// Keeps line breaks, so that an error names the right line.
std::string strict_json(std::string_view text) {
  std::string strict;
  while (true) {
    const auto rest = skip_space_and_comments(text);
    const auto skipped = text.substr(0, text.size() - rest.size());
    if (!skipped.empty()) strict.append(std::ranges::count(skipped, '\n'), '\n') += ' ';
    if (rest.empty()) return strict;
    const auto word = std::min(rest.size(), rest.find_first_of("\",:[]{} \t\r\n"));
    const auto token =
        rest.substr(0, rest.front() == '"' ? string_length(rest) : std::max<std::size_t>(word, 1));
    text = rest.substr(token.size());
    if (token == "," && skip_space_and_comments(text).substr(0, 1).find_first_of("]}") == 0) continue;
    strict += token == "NaN" || token == "Infinity" || token == "-Infinity" ? "null" : token;
  }
}

Result<Json> parse_each(std::string_view text) {
  Json documents{.kind = Json::Kind::kArray};
  std::size_t values = 0;
  for (auto rest = trim(text); !rest.empty();) {
    const auto length = document_length(rest);
    auto document = parse_json_counting(rest.substr(0, length), values);
    if (!document && documents.items.empty()) return fail(document.error());
    if (!document) {
      return fail("line {}: {}", 1 + std::count(text.begin(), rest.begin(), '\n'), document.error().message);
    }
    documents.items.push_back(std::move(*document));
    rest = trim_left(rest.substr(length));
  }
  return documents;
}

}  // namespace

bool looks_like_json(std::string_view text) {
  text = skip_space_and_comments(text);
  if (!text.starts_with('{') && !text.starts_with('[')) return false;
  return skip_space_and_comments(text.substr(1)).find_first_of("\"{[]}") == 0;
}

Result<Json> parse_json_documents(std::string_view text) {
  auto documents = parse_each(text);
  if (documents || is_json_past_limit(documents.error())) return documents;
  return parse_each(strict_json(text));
}

}  // namespace backstay
