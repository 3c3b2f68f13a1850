#include "formats/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <optional>
#include <set>
#include <sstream>
#include "base/text.h"

namespace backstay {
namespace {

// yaml-cpp may hold several hundred bytes for each byte that it has scanned.
constexpr std::size_t kMaxBytes = 1 << 20;
constexpr std::size_t kMaxDepth = 100;

Yaml::Place place_of(const YAML::Mark& mark) {
  return {.line = static_cast<std::size_t>(std::max(mark.line, 0)) + 1,
          .column = static_cast<std::size_t>(std::max(mark.column, 0)) + 1};
}

// Works from the parser's events: yaml-cpp's own tree is slow to build, and lets a key be repeated.
class Builder final : public YAML::EventHandler {
 public:
  Yaml take() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (started_) throw YAML::ParserException(mark, "expected one document, found a second");
    started_ = true;
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t) override { add(mark, Yaml::Kind::kNull, ""); }
  // A few nested aliases can stand for gigabytes.
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t) override {
    throw YAML::ParserException(mark, "aliases are not supported; write the value out");
  }
  void OnScalar(const YAML::Mark& mark, const std::string&, YAML::anchor_t,
                const std::string& text) override {
    if (expects_key()) {
      set_key(mark, text);
    } else {
      add(mark, Yaml::Kind::kScalar, text);
    }
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t,
                       YAML::EmitterStyle::value) override {
    open(mark, Yaml::Kind::kList);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t,
                  YAML::EmitterStyle::value) override {
    open(mark, Yaml::Kind::kMap);
  }
  void OnSequenceEnd() override { open_.pop_back(); }
  void OnMapEnd() override { open_.pop_back(); }

 private:
  struct Open {
    Yaml* value = nullptr;
    std::set<std::string> keys;
  };

  void open(const YAML::Mark& mark, Yaml::Kind kind) {
    if (open_.size() == kMaxDepth)
      throw YAML::ParserException(mark, fmt::format("nested more than {} deep", kMaxDepth));
    open_.push_back({&add(mark, kind, "")});
  }

  bool expects_key() const {
    return !open_.empty() && open_.back().value->kind == Yaml::Kind::kMap && !keyed_;
  }

  void set_key(const YAML::Mark& mark, const std::string& key) {
    if (!open_.back().keys.insert(key).second) {
      const Yaml* first = open_.back().value->find(key);
      throw YAML::ParserException(
          mark, fmt::format("duplicate key \"{}\"; the first is on line {}", key, first->key_place.line));
    }
    keyed_ = Yaml{.key = key, .key_place = place_of(mark)};
  }

  Yaml& add(const YAML::Mark& mark, Yaml::Kind kind, const std::string& text) {
    if (expects_key()) throw YAML::ParserException(mark, "expected a key, such as \"name:\"");
    Yaml& value =
        open_.empty() ? root_ : open_.back().value->items.emplace_back(std::move(keyed_).value_or(Yaml()));
    value.kind = kind;
    value.text = text;
    // The parser places a missing value at whatever follows it.
    value.place = kind == Yaml::Kind::kNull && !value.key.empty() ? value.key_place : place_of(mark);
    keyed_ = std::nullopt;
    return value;
  }

  Yaml root_;
  std::vector<Open> open_;     // only the innermost grows, so the others stay where they are
  std::optional<Yaml> keyed_;  // a member whose value is still to come
  bool started_ = false;
};

std::string_view hint_for(std::string_view line, std::string_view message) {
  if (contains(line.substr(0, line.find_first_not_of(" \t")), "\t"))
    return "; YAML is indented with spaces, and this line has a tab";
  const auto opens_range = [](char a, char b) { return b == '[' && (is_alnum(a) || a == '-' || a == '_'); };
  if (contains(message, "flow") && std::ranges::adjacent_find(line, opens_range) != line.end())
    return R"(; put a word with brackets in quotes, as in "gpu[1-2]")";
  if (contains(message, "unknown escape")) return "; put a text with a backslash in single quotes";
  if (contains(message, "illegal map value"))
    return "; each key here and on the line above needs a space after its colon, and a text with \": \" "
           "needs quotes";
  return "";
}

}  // namespace

const Yaml* Yaml::find(std::string_view name) const {
  const auto found = std::ranges::find(items, name, &Yaml::key);
  return kind == Kind::kMap && found != items.end() ? &*found : nullptr;
}

Result<Yaml> parse_yaml(std::string_view text, std::string_view name) {
  if (text.size() > kMaxBytes) return fail("{}:1:1: larger than {} MB; split it", name, kMaxBytes >> 20);
  std::string content(text);
  // yaml-cpp takes no lone CR for the end of a line, so a first comment would swallow such a file.
  if (!contains(content, "\n")) std::ranges::replace(content, '\r', '\n');
  std::istringstream stream(content);
  Builder builder;
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    const auto place = place_of(error.mark);
    const auto lines = split(content, '\n');
    const auto line = place.line <= lines.size() ? lines[place.line - 1] : "";
    return fail("{}:{}:{}: {}{}", name, place.line, place.column, error.msg, hint_for(line, error.msg));
  }
  return builder.take();
}

}  // namespace backstay
