#include "catalog/rule_file.h"

#include <algorithm>
#include <array>

#include "base/shape.h"
#include "base/text.h"
#include "catalog/fields.h"
#include "catalog/spelling.h"
#include "catalog/word_index.h"
#include "formats/plain_yaml.h"

namespace backstay {
namespace {

enum class Hardware { kFalse, kTrue, kUnknown };
constexpr std::array<std::string_view, 3> kHardwareNames{"false", "true", "unknown"};
constexpr std::array<std::string_view, 3> kScopeNames{"any", "bmc", "bmc-last"};
constexpr std::array<std::string_view, 6> kDecoderNames{"none",          "xid",  "sxid",
                                                        "machine-check", "apei", "bmc"};
constexpr std::array<std::string_view, 6> kDecoderGroups{"", "number", "number", "", "", "entry"};

bool is_glyph_name(std::string_view name) {
  return !name.empty() && is_letter(name.front()) && std::ranges::all_of(name, [](char c) {
    return (is_alnum(c) && !is_upper(c)) || c == '.' || c == '_';
  });
}

void read_hardware(Fields& fields, std::optional<bool>& hardware) {
  auto choice = hardware ? static_cast<Hardware>(*hardware) : Hardware::kUnknown;
  fields.choice("hardware", kHardwareNames, choice);
  hardware = choice == Hardware::kUnknown ? std::nullopt : std::optional(choice == Hardware::kTrue);
}

Result<void> read_glyph(std::string_view file, const Yaml& map, Glyph& glyph) {
  Fields fields(
      file, map,
      {"category", "subject", "role", "severity", "hardware", "limit", "stops_host", "summary", "action"});
  if (glyph.name.empty()) fields.require({"category", "role", "severity", "summary", "action"});
  glyph.name = map.key;
  fields.choice("category", kCategoryNames, glyph.category);
  fields.choice("subject", kSubjectNames, glyph.subject);
  fields.choice("role", kRoleNames, glyph.role);
  fields.choice("severity", kSeverityNames, glyph.severity);
  read_hardware(fields, glyph.hardware);
  if (glyph.severity != Severity::kWarning) glyph.limit = 0;
  fields.number("limit", glyph.limit);
  fields.flag("stops_host", glyph.stops_host);
  fields.text("summary", glyph.summary);
  fields.text("action", glyph.action);
  if (glyph.limit > 0 && glyph.severity != Severity::kWarning)
    fields.refuse("limit", "only a warning has a limit");
  return fields.result();
}

const Glyph* read_glyph_name(Fields& fields, const Glyphs& glyphs) {
  std::string name;
  fields.text("glyph", name);
  if (const auto found = glyphs.find(name); found != glyphs.end()) return &found->second;
  std::vector<std::string_view> known;
  for (const auto& [known_name, glyph] : glyphs) known.emplace_back(known_name);
  fields.refuse("glyph", fmt::format("unknown glyph \"{}\"{}", name, spelling_hint(name, known)));
  return nullptr;
}

void check_groups(Fields& fields, const Rule& rule) {
  const std::vector<std::string_view> known{"component", "reporter", "pid",       "count",     "code",
                                            "number",    "entry",    "fact_NAME", "value_NAME"};
  const auto names = rule.pattern.group_names();
  for (const auto& name : names) {
    if (name.starts_with(kFactPrefix) || name.starts_with(kValuePrefix)) continue;
    if (std::ranges::find(known, name) != known.end()) continue;
    fields.refuse("pattern", fmt::format("unknown group \"{}\"{}", name, spelling_hint(name, known)));
  }
  const std::string_view needed = kDecoderGroups[static_cast<std::size_t>(rule.decoder)];
  if (!needed.empty() && std::ranges::find(names, needed) == names.end()) {
    fields.refuse("pattern", fmt::format("this decoder needs the group (?P<{}>...)", needed));
  }
}

void check_words(Fields& fields, const Rule& rule, std::string_view example) {
  if (!std::ranges::all_of(rule.words, [](char c) { return is_letter(c) || c == ' ' || c == '|'; })) {
    fields.refuse("words", "words are letters only, with spaces or | between them");
  }
  WordIndex index;
  index.add(0, rule.words);
  const std::string shape = shape_of(example);
  if (index.find(shape).empty()) {
    fields.refuse("words", fmt::format("not all of these words are in the example's shape, \"{}\"", shape));
  }
}

void try_rule(Fields& fields, const Rule& rule) {
  const std::string& example = rule.example;
  std::string counterexample;
  fields.text("no_match", counterexample);
  if (const auto compiled = rule.pattern.check(); !compiled)
    fields.refuse("pattern", compiled.error().message);
  check_groups(fields, rule);
  if (!rule.pattern.occurs_in(example)) fields.refuse("match", "the pattern does not match this line");
  if (rule.pattern.occurs_in(counterexample)) fields.refuse("no_match", "the pattern matches this line");
  check_words(fields, rule, example);
}

Result<Rule> read_rule(std::string_view file, const Yaml& map, const Glyphs& glyphs,
                       RuleFile::Patterns patterns) {
  Fields fields(file, map,
                {"glyph", "words", "pattern", "from", "decode", "cleared", "detail", "meaning", "match",
                 "no_match", "source"});
  fields.require({"glyph", "pattern", "match", "no_match", "source"});
  std::string expression;
  fields.text("pattern", expression);
  Rule rule{.glyph = read_glyph_name(fields, glyphs), .pattern = Pattern(expression)};
  fields.text("words", rule.words);
  fields.choice("from", kScopeNames, rule.scope);
  fields.choice("decode", kDecoderNames, rule.decoder);
  fields.flag("cleared", rule.cleared);
  fields.flag("detail", rule.detail);
  fields.text("meaning", rule.meaning);
  fields.text("source", rule.source);
  fields.text("match", rule.example);
  if (patterns == RuleFile::Patterns::kTry) try_rule(fields, rule);
  if (!fields.result()) return fail(fields.result().error());
  return rule;
}

}  // namespace

Result<RuleFile> RuleFile::parse_built_in(std::string name, std::string_view text) {
  auto root = parse_plain_yaml(text);
  return root ? RuleFile(std::move(name), *std::move(root)) : parse(std::move(name), text);
}

Result<RuleFile> RuleFile::parse(std::string name, std::string_view text) {
  auto root = parse_yaml(text, name);
  if (!root) return fail(root.error());
  if (root->kind == Yaml::Kind::kNull) root->kind = Yaml::Kind::kMap;
  Fields fields(name, *root, {"glyphs", "rules"});
  const auto expect = [&](std::string_view key, Yaml::Kind kind, std::string_view message) {
    const Yaml* member = root->find(key);
    if (member != nullptr && member->kind != kind && member->kind != Yaml::Kind::kNull)
      fields.refuse(key, message);
  };
  expect("glyphs", Yaml::Kind::kMap, "glyphs: expected a map from each glyph's name to its attributes");
  expect("rules", Yaml::Kind::kList, "rules: expected a list, with \"- \" before each rule");
  if (!fields.result()) return fail(fields.result().error());
  return RuleFile(std::move(name), std::move(*root));
}

Result<void> RuleFile::add_glyphs(Glyphs& glyphs) const {
  const Yaml* section = root_.find("glyphs");
  if (section == nullptr) return {};
  for (const Yaml& map : section->items) {
    if (!is_glyph_name(map.key)) {
      return fail("{}:{}:{}: \"{}\" is not a glyph's name, such as site.cdu_alarm", name_, map.key_place.line,
                  map.key_place.column, map.key);
    }
    if (auto read = read_glyph(name_, map, glyphs[map.key]); !read) return read;
  }
  return {};
}

Result<void> RuleFile::add_rules(const Glyphs& glyphs, Patterns patterns, std::vector<Rule>& rules) const {
  const Yaml* section = root_.find("rules");
  if (section == nullptr) return {};
  for (const Yaml& map : section->items) {
    auto rule = read_rule(name_, map, glyphs, patterns);
    if (!rule) return fail(rule.error());
    rules.push_back(std::move(*rule));
  }
  return {};
}

}  // namespace backstay
