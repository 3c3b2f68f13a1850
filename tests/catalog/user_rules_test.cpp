#include "catalog/lookup.h"
#include "support/support.h"

namespace backstay {
namespace {

using testing::HasSubstr;

constexpr std::string_view kSiteFile = R"(glyphs:
  site.cdu_alarm:
    category: cooling
    role: cause
    severity: error
    summary: the CDU raised an alarm
    action: Call facilities.
rules:
  - glyph: site.cdu_alarm
    words: cdu alarm
    pattern: 'CDU (?P<component>\S+) alarm'
    match: CDU row4 alarm
    no_match: CDU row4 is fine
    source: our runbook
)";

std::string site_file_with(std::string_view before, std::string_view after) {
  std::string text(kSiteFile);
  return text.replace(text.find(before), before.size(), after);
}

Result<Catalog> load(std::string_view text) {
  const Scratch scratch;
  scratch.write("site.yaml", text);
  return Catalog::load({scratch.path()});
}

// From the file's name on.
std::string error_with(std::string_view before, std::string_view after) {
  const auto catalog = load(site_file_with(before, after));
  if (catalog) return "loaded";
  return catalog.error().message.substr(catalog.error().message.find("site.yaml"));
}

TEST(UserCatalog, AddsAGlyphForHostsAndBmcsAlike) {
  const Catalog catalog = load(kSiteFile).value();
  EXPECT_EQ(verdict({.text = "CDU b2 alarm"}, catalog), "site.cdu_alarm @b2");
  EXPECT_EQ(verdict({.text = "CDU b2 alarm", .id = "CPU0000", .from_bmc = true}, catalog),
            "site.cdu_alarm @b2");
}

TEST(UserCatalog, ARuleWithoutWordsIsACandidateForEveryShape) {
  EXPECT_EQ(load(site_file_with("    words: cdu alarm\n", ""))->candidates("anything").size(), 1);
}

TEST(UserCatalog, WinsOverTheBuiltInRules) {
  const auto catalog = load(R"(rules:
  - {glyph: gpu.notice, pattern: 'Xid .*: 45,', match: 'Xid (x): 45,', no_match: Xid, source: us})");
  EXPECT_EQ(verdict({.text = "NVRM: Xid (PCI:0000:9b:00): 45, Ch 8"}, catalog.value()), "gpu.notice");
}

TEST(UserCatalog, AnOverrideKeepsTheOtherAttributesAndALaterFolderWins) {
  const Scratch scratch;
  scratch.write("a/x.yaml", "glyphs: {mem.ce: {limit: 5, hardware: unknown}}");
  scratch.write("b/x.yml", "glyphs: {mem.ce: {limit: 7}}");
  const Catalog catalog = Catalog::load({scratch.path("a"), scratch.path("b")}).value();
  const Glyph& glyph = *catalog.match({.id = "MEM0701", .from_bmc = true}).value().glyph;
  EXPECT_EQ(glyph.limit, 7);
  EXPECT_EQ(glyph.hardware, std::nullopt);
  EXPECT_EQ(glyph.category, Category::kHostMemory);
}

TEST(UserCatalog, AMistakeIsNamedWithItsPlace) {
  EXPECT_EQ(error_with("severity", "severty"),
            R"(site.yaml:5:5: unknown key "severty"; did you mean "severity"?)");
  EXPECT_EQ(error_with("cooling", "coling"),
            R"(site.yaml:3:15: category: unknown value "coling"; did you mean "cooling"?)");
  EXPECT_EQ(error_with("glyph: site.cdu_alarm", "glyph: gpu.offbus"),
            R"(site.yaml:9:12: unknown glyph "gpu.offbus"; did you mean "gpu.off_bus"?)");
  EXPECT_EQ(error_with("    source: our runbook\n", ""), R"(site.yaml:9:5: missing key "source")");
  EXPECT_EQ(error_with("row4 alarm", "row4 siren"), "site.yaml:12:12: the pattern does not match this line");
  EXPECT_EQ(error_with("is fine", "alarm off"), "site.yaml:13:15: the pattern matches this line");
  EXPECT_THAT(error_with("\\S+)", "\\S+"), HasSubstr("site.yaml:11:14: bad pattern: missing )"));
  EXPECT_THAT(error_with("component", "componnt"), HasSubstr(R"(did you mean "component"?)"));
  EXPECT_THAT(error_with("cdu alarm", "cdu row"), HasSubstr("site.yaml:10:12: not all of these words"));
  EXPECT_THAT(error_with("role: cause", "category: cpu"), HasSubstr("site.yaml:4:5: duplicate key"));
  EXPECT_THAT(error_with("role: cause", "role: cause\n    limit: 3"),
              HasSubstr("only a warning has a limit"));
  EXPECT_THAT(error_with("CDU row4 is fine", "[fine]"), HasSubstr("put it in single quotes"));
}

TEST(UserCatalog, AFolderThatIsMissingOrHasNoRulesIsAnError) {
  const Scratch scratch;
  scratch.write("notes.txt", "");
  EXPECT_THAT(Catalog::load({scratch.path("nowhere")}).error().message, HasSubstr("nowhere"));
  EXPECT_THAT(Catalog::load({scratch.path()}).error().message, HasSubstr("no .yaml file"));
}

}  // namespace
}  // namespace backstay
