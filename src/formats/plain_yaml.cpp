#include "formats/plain_yaml.h"

#include <vector>

#include "base/text.h"

namespace backstay {
namespace {

constexpr auto kNone = std::string_view::npos;

std::optional<std::string> scalar_of(std::string_view text) {
  if (!text.starts_with('\'')) {
    const bool is_plain =
        !contains("\"[{|>&*!%@`#~", text.substr(0, 1)) && !contains(text, " #") && text != "null";
    return is_plain ? std::optional(std::string(text)) : std::nullopt;
  }
  std::string value;
  text.remove_prefix(1);
  for (auto quote = text.find('\''); quote != kNone; quote = text.find('\'')) {
    value += text.substr(0, quote);
    if (quote + 1 == text.size()) return value;
    if (text[quote + 1] != '\'') break;
    value += '\'';
    text.remove_prefix(quote + 2);
  }
  return std::nullopt;
}

class Builder {
 public:
  explicit Builder(Yaml& root) : open_{&root} {}

  bool add(std::string_view line, std::size_t number) {
    Yaml::Place place{number, line.find_first_not_of(' ') + 1};
    line = trim(line);
    if (line.starts_with("- ")) {
      Yaml* list = container_at(place, Yaml::Kind::kList);
      if (list == nullptr) return false;
      open_.push_back(&list->items.emplace_back());
      line.remove_prefix(2);
      place.column += 2;
    }
    const auto colon = line.find(':');
    const bool has_key =
        colon != kNone && is_letter(line.front()) && (colon + 1 == line.size() || line[colon + 1] == ' ');
    Yaml* map = has_key ? container_at(place, Yaml::Kind::kMap) : nullptr;
    if (map == nullptr) return false;
    Yaml& member = map->items.emplace_back(
        Yaml{.key = std::string(line.substr(0, colon)), .place = place, .key_place = place});
    const auto value = trim(line.substr(colon + 1));
    if (value.empty()) {
      open_.push_back(&member);
      return true;
    }
    auto text = scalar_of(value);
    if (!text) return false;
    member.kind = Yaml::Kind::kScalar;
    member.text = *std::move(text);
    member.place.column += line.size() - value.size();
    return true;
  }

 private:
  // The one whose items start in this column. A value that is still empty becomes it.
  Yaml* container_at(Yaml::Place place, Yaml::Kind kind) {
    Yaml* last = open_.back();
    if (last->kind == Yaml::Kind::kNull && (last->key.empty() || place.column > last->key_place.column)) {
      last->kind = kind;
      last->place = place;
    }
    while (open_.size() > 1 &&
           (open_.back()->kind == Yaml::Kind::kNull || open_.back()->place.column > place.column))
      open_.pop_back();
    return open_.back()->kind == kind && open_.back()->place.column == place.column ? open_.back() : nullptr;
  }

  std::vector<Yaml*> open_;  // only the innermost grows, so the others stay where they are
};

}  // namespace

std::optional<Yaml> parse_plain_yaml(std::string_view text) {
  Yaml root;
  Builder builder(root);
  std::size_t number = 0;
  for (const auto line : split(text, '\n')) {
    ++number;
    if (!trim(line).empty() && !trim(line).starts_with('#') && !builder.add(line, number))
      return std::nullopt;
  }
  return root;
}

}  // namespace backstay
