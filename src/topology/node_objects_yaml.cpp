#include <algorithm>

#include "base/text.h"
#include "formats/yaml.h"
#include "topology/node_objects.h"
#include "topology/source_text.h"

namespace backstay::topology {
namespace {

constexpr auto kNotFound = std::string_view::npos;

bool starts_item(std::string_view text) { return text == "-" || text.starts_with("- "); }

// Names and labels hold nothing that needs an escape.
std::string_view plain_scalar(std::string_view text) {
  if (text.starts_with('"') || text.starts_with('\'')) return text.substr(1, text.find(text[0], 1) - 1);
  text = trim(text.substr(0, text.find(" #")));
  return text == "null" || text == "~" ? "" : text;
}

// Follows the indentation, and looks only at the lines that the collector wants. parse_yaml() takes 1 MB, and
// would need minutes for the nodes of a large cluster; here it reads only what is in brackets.
class YamlWalk {
 public:
  YamlWalk(std::string_view text, const std::string& path, NodeCollector& nodes)
      : text_(text), path_(path), nodes_(nodes), lines_(text) {}

  Result<void> walk() {
    nodes_.enter("", 0);
    for (std::string_view line; lines_.next(line);) {
      const auto indent = line.find_first_not_of(' ');
      if (indent == kNotFound || offset_of(line) < read_up_to_ || is_skipped(line, indent)) continue;
      if (auto read = read_line(trim_right(line.substr(indent)), indent); !read) return read;
    }
    close_to(0, false);
    nodes_.leave();
    return {};
  }

 private:
  struct Level {
    std::size_t indent = 0;
    bool is_item = false;

    // A list may be indented no further than its key.
    bool holds(std::size_t at, bool item) const { return at > indent || (at == indent && item && !is_item); }
  };

  std::size_t offset_of(std::string_view part) const { return part.data() - text_.data(); }

  bool is_skipped(std::string_view line, std::size_t indent) const {
    return skipped_ &&
           (indent > skipped_->indent || skipped_->holds(indent, starts_item(line.substr(indent))));
  }

  void close_to(std::size_t indent, bool item) {
    for (; !open_.empty() && !open_.back().holds(indent, item); open_.pop_back()) nodes_.leave();
  }

  Result<void> read_line(std::string_view line, std::size_t indent) {
    if (line.empty() || line.starts_with('#')) return {};
    skipped_.reset();
    if (indent == 0 && (line.starts_with("---") || line == "...")) {
      close_to(0, false);
      nodes_.leave();
      nodes_.enter("", offset_of(line));
      return {};
    }
    if (line.starts_with('{') || line.starts_with('[')) return read_flow(line);
    if (!starts_item(line)) return read_member(line, indent);
    if (!open("", line, {.indent = indent, .is_item = true})) return {};
    const auto rest = trim_left(line.substr(1));
    return read_line(rest, indent + line.size() - rest.size());
  }

  bool open(std::string_view key, std::string_view line, Level level) {
    close_to(level.indent, level.is_item);
    const bool wanted = nodes_.enter(key, offset_of(line));
    if (wanted) open_.push_back(level);
    if (!wanted) skipped_ = level;
    return wanted;
  }

  Result<void> read_member(std::string_view line, std::size_t indent) {
    if (line.starts_with('\t')) return refuse("YAML is indented with spaces, and this line has a tab");
    const auto colon = std::min(line.find(": "), line.ends_with(':') ? line.size() - 1 : kNotFound);
    if (colon == kNotFound || colon == 0)
      return refuse(fmt::format("expected \"key: value\", found \"{}\"", excerpt(line)));
    if (!open(plain_scalar(line.substr(0, colon)), line, {.indent = indent})) return {};
    const auto value = trim_left(line.substr(colon + 1));
    if (value.empty() || value.starts_with('#') || value == "{}" || value == "[]") return {};
    if (value.starts_with('{') || value.starts_with('[')) return read_flow(value);
    if (value.starts_with('*')) return refuse("aliases are not supported; write the value out");
    if (value.starts_with('&')) return {};  // an anchor, which kubectl never writes but PyYAML may
    nodes_.scalar(plain_scalar(value));
    skipped_ = Level{.indent = indent, .is_item = true};  // the rest of a long value
    return {};
  }

  std::size_t end_of_flow(std::size_t start) const {
    std::size_t depth = 0;
    for (std::size_t i = start; i < text_.size(); ++i) {
      const char c = text_[i];
      if (c == '"' || c == '\'') {
        for (++i; i < text_.size() && text_[i] != c; ++i) i += c == '"' && text_[i] == '\\' ? 1 : 0;
      }
      if (c == '{' || c == '[') ++depth;
      if ((c == '}' || c == ']') && --depth == 0) return i + 1;
    }
    return text_.size();
  }

  Result<void> read_flow(std::string_view from) {
    const std::size_t start = offset_of(from);
    read_up_to_ = end_of_flow(start);
    const auto value = parse_yaml(text_.substr(start, read_up_to_ - start), "the brackets that open here");
    if (!value) return refuse("in " + value.error().message);
    visit(*value, start);
    return {};
  }

  void visit(const Yaml& value, std::size_t offset) {
    if (value.kind == Yaml::Kind::kScalar) nodes_.scalar(value.text);
    for (const Yaml& item : value.items) {
      if (!nodes_.enter(item.key, offset)) continue;
      visit(item, offset);
      nodes_.leave();
    }
  }

  Result<void> refuse(std::string_view cause) const {
    return fail("{}:{}: {}", path_, lines_.number(), cause);
  }

  std::string_view text_;
  const std::string& path_;
  NodeCollector& nodes_;
  TextLines lines_;
  std::vector<Level> open_;
  std::optional<Level> skipped_;
  std::size_t read_up_to_ = 0;  // by read_flow()
};

}  // namespace

Result<void> collect_yaml(std::string_view text, const std::string& path, NodeCollector& nodes) {
  return YamlWalk(text, path, nodes).walk();
}

}  // namespace backstay::topology
