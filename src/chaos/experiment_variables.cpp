#include <algorithm>

#include "base/text.h"
#include "chaos/experiment_reader.h"

namespace backstay::chaos {
namespace {

constexpr int kDeepestDefault = 8;

// Of the brace that closes the one at the start.
std::size_t closing_brace(std::string_view text) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '{') ++depth;
    if (text[i] == '}' && --depth == 0) return i;
  }
  return std::string_view::npos;
}

struct Expansion {
  const ExperimentSetting& setting;
  const std::string& node;

  std::string value_of(const std::string& name) const {
    if (name == "node") return node;
    if (name == "work") return setting.work;
    return name == "backstay" ? setting.backstay : setting.variable(name);
  }

  Result<std::string> of_variable(std::string_view inside, int depth) const {
    const auto joint = inside.find(":-");
    const std::string name(inside.substr(0, joint));
    if (name.empty() || !std::ranges::all_of(name, [](char c) { return is_alnum(c) || c == '_'; }))
      return fail("${{{0}}} is no variable; write $${{{0}}} to leave it to a shell", inside);
    if (auto value = value_of(name); !value.empty()) return value;
    if (joint != std::string_view::npos) return of_text(inside.substr(joint + 2), depth + 1);
    if (name == "node") return fail("the node cannot be given by ${{node}}");
    return fail(
        "${{{0}}} is not set; set it, give a default as ${{{0}:-VALUE}}, or write $${{{0}}} to leave it to a "
        "shell",
        name);
  }

  Result<std::string> of_text(std::string_view text, int depth) const {
    if (depth > kDeepestDefault) return fail("defaults lie too deep in each other");
    std::string out;
    for (auto at = text.find("${"); at != std::string_view::npos; at = text.find("${")) {
      const bool is_escaped = text.substr(0, at).ends_with('$');
      out += text.substr(0, at);
      text.remove_prefix(at + 1);
      if (is_escaped) continue;
      const auto end = closing_brace(text);
      if (end == std::string_view::npos) return fail("\"${{\" is not closed");
      const auto value = of_variable(text.substr(1, end - 1), depth);
      if (!value) return fail(value.error());
      out += *value;
      text.remove_prefix(end + 1);
    }
    return out.append(text);
  }
};

}  // namespace

void expand_variables(ExperimentReader& reader, Yaml& value, const std::string& node) {
  for (Yaml& item : value.items) expand_variables(reader, item, node);
  auto expanded = Expansion{reader.setting(), node}.of_text(value.text, 0);
  if (!expanded) return reader.refuse(value.place, expanded.error().message);
  value.text = std::move(*expanded);
}

}  // namespace backstay::chaos
