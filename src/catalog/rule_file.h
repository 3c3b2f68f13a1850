#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "catalog/rule.h"
#include "formats/yaml.h"

namespace backstay {

// One YAML file of glyphs and rules. Every error starts with the file's name, a line and a column.
class RuleFile {
 public:
  enum class Patterns { kTrust, kTry };

  [[nodiscard]] static Result<RuleFile> parse(std::string name, std::string_view text);
  // Quicker, and checks less.
  [[nodiscard]] static Result<RuleFile> parse_built_in(std::string name, std::string_view text);

  // A glyph that is already there keeps the attributes that this file does not give.
  [[nodiscard]] Result<void> add_glyphs(Glyphs& glyphs) const;
  // kTry compiles each pattern and runs it on the rule's two examples.
  [[nodiscard]] Result<void> add_rules(const Glyphs& glyphs, Patterns patterns,
                                       std::vector<Rule>& rules) const;

 private:
  RuleFile(std::string name, Yaml root) : name_(std::move(name)), root_(std::move(root)) {}

  std::string name_;
  Yaml root_;
};

}  // namespace backstay
