#include "formats/plain_yaml.h"

#include "catalog/built_in.h"
#include "support/support.h"

namespace backstay {
namespace {

std::string spelled(const Yaml& yaml) {
  std::string text = fmt::format("{} {}:{} {}={}\n", static_cast<int>(yaml.kind), yaml.place.line,
                                 yaml.place.column, yaml.key, yaml.text);
  for (const Yaml& item : yaml.items) text += spelled(item);
  return text + "end\n";
}

TEST(PlainYaml, ReadsEachBuiltInFileAsTheFullParserDoes) {
  for (const auto& [name, text] : built_in_catalog_files()) {
    if (!name.ends_with(".yaml")) continue;
    EXPECT_TRUE(spelled(parse_plain_yaml(text).value_or(Yaml())) == spelled(parse_yaml(text, name).value()))
        << name;
  }
}

TEST(PlainYaml, LeavesAnythingElseToTheFullParser) {
  for (const auto* text :
       {"a: [1]", "a: \"x\"", "a: |\n  x", "a: 'x\n  y'", "a: x # note", "a: 1\n  b: 2", "- x", "a:\n- b: 1"})
    EXPECT_FALSE(parse_plain_yaml(text)) << text;
}

}  // namespace
}  // namespace backstay
