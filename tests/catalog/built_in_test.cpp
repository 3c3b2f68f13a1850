#include "catalog/built_in.h"

#include "base/shape.h"
#include "base/text.h"
#include "catalog/lookup.h"
#include "catalog/pattern.h"
#include "catalog/table.h"
#include "formats/yaml.h"
#include "support/support.h"

namespace backstay {
namespace {

using testing::IsEmpty;

TEST(BuiltInCatalog, PassesTheChecksThatAUsersFolderGets) {
  const Scratch scratch;
  for (const auto& [name, text] : built_in_catalog_files()) scratch.write(name, text);
  const auto catalog = Catalog::load({scratch.path()});
  EXPECT_TRUE(catalog) << catalog.error().message;
}

TEST(BuiltInCatalog, NoRuleIsHiddenByAnEarlierOne) {
  for (const auto& [name, text] : built_in_catalog_files()) {
    if (!name.starts_with("rules_")) continue;
    const Yaml file = parse_yaml(text, name).value();
    for (const Yaml& rule : file.find("rules")->items) {
      const std::string& example = rule.find("match")->text;
      const auto match =
          built_in_catalog().match({.text = example, .from_bmc = rule.find("from") != nullptr});
      ASSERT_TRUE(match) << example;
      EXPECT_EQ(match->detail, rule.find("detail") != nullptr) << example;
      if (rule.find("decode") != nullptr) continue;
      EXPECT_EQ(match->glyph->name, rule.find("glyph")->text) << example;
    }
  }
}

TEST(BuiltInCatalog, SummariesAreClausesAndActionsAreSentences) {
  for (const auto& [name, glyph] : built_in_catalog().glyphs()) {
    EXPECT_FALSE(glyph.summary.ends_with('.')) << name;
    EXPECT_TRUE(is_upper(glyph.action.front()) && glyph.action.ends_with('.')) << name;
  }
}

TEST(BuiltInCatalog, TablesNameOnlyWhatExists) {
  for (const auto* table : {"xid.tsv", "sxid.tsv", "bmc_messages.tsv", "ipmi_events.tsv"}) {
    for (const Row& row : built_in_table(table))
      EXPECT_NE(citation(row[4]), row[4]) << table << " " << row[0];
  }
  for (const Row& row : built_in_table("xid_nvlink5.tsv"))
    EXPECT_TRUE(built_in_catalog().find(row[4])) << row[4];
  for (const Row& row : built_in_table("sensor_kinds.tsv")) EXPECT_TRUE(Pattern(row[0]).check()) << row[0];
  for (const Row& row : built_in_table("sensor_states.tsv")) EXPECT_TRUE(Pattern(row[2]).check()) << row[2];
}

TEST(BuiltInCatalog, RoutineLinesHaveNoCandidates) {
  for (const auto* line : {
           "(root) CMD (command -v debian-sa1 > /dev/null && debian-sa1 1 1)",
           "session-41.scope: Deactivated successfully.",
           "Accepted publickey for ops from 10.0.0.7 port 51234 ssh2",
           "Starting logrotate.service - Rotate log files...",
           "device 0000:18:00.0 - persistence mode enabled.",
           "launch task StepId=41.0 request from UID:1000 GID:1000 HOST:10.0.0.7 PORT:4100",
           "EXT4-fs (nvme0n1p2): mounted filesystem with ordered data mode. Quota mode: none.",
           "Lustre: Mounted fs1-client",
           "device veth12ab left promiscuous mode",
           "usb 1-1: new high-speed USB device number 2 using xhci_hcd",
           "perf: interrupt took too long (2531 > 2500), lowering kernel.perf_event_max_sample_rate to 79000",
       }) {
    EXPECT_THAT(built_in_catalog().candidates(shape_of(line)), IsEmpty()) << line;
  }
}

}  // namespace
}  // namespace backstay
