#include <iostream>
#include <set>

#include "base/text.h"
#include "catalog/lookup.h"
#include "support/support.h"

namespace backstay {
namespace {

using testing::ElementsAre;

Json read_json(const std::string& path) { return parse_json(read_file(path).value()).value(); }

bool is_fault(const std::optional<Match>& match) {
  return match && !match->cleared && match->glyph->severity >= Severity::kError;
}

// How a registry's messages are understood from their text alone, as in a log that has no ids.
struct Agreement {
  int in_table = 0;
  int agree = 0;
  int disagree = 0;
  int others = 0;
  int false_alarms = 0;  // of the others: a fault to us, and OK to the vendor
};

Agreement agreement_with(std::string_view name) {
  const Json registry = read_json(corpus(fmt::format("logs/redfish-registries/{}", name)));
  Agreement tally;
  for (const Json& message : registry["Messages"].items) {
    const std::string id = registry["RegistryPrefix"].text + ".1.0." + message.key;
    const auto by_id = built_in_catalog().match({.id = id, .from_bmc = true});
    const auto by_text = built_in_catalog().match({.text = message["Message"].text, .from_bmc = true});
    ++(by_id ? tally.in_table : tally.others);
    if (by_id && by_text) {
      ++(by_id->glyph == by_text->glyph && by_id->cleared == by_text->cleared ? tally.agree : tally.disagree);
    }
    const std::string& severity = message["Severity"].text;
    if (!by_id && is_fault(by_text) && severity != "Critical" && severity != "Warning") ++tally.false_alarms;
  }
  std::cout << fmt::format("{}: of {} in the table, {} agree and {} disagree; {} false alarms in {} others\n",
                           name, tally.in_table, tally.agree, tally.disagree, tally.false_alarms,
                           tally.others);
  return tally;
}

TEST(CatalogCorpus, TextAloneAgreesWithTheIdsOfRealRegistries) {
  SKIP_WITHOUT_CORPUS();
  for (const auto* name : {"dell.IDRAC.2.9.json", "nvidia.OpenBMC.0.4.json"}) {
    const Agreement tally = agreement_with(name);
    EXPECT_GT(tally.agree, 0.97 * tally.in_table) << name;
    EXPECT_EQ(tally.disagree, 0) << name;
    EXPECT_EQ(tally.false_alarms, 0) << name;
  }
}

std::string id_of(const Json& entry) {
  const Json& hpe = entry["Oem"]["Hpe"];
  if (hpe.has("Class")) return fmt::format("IML.{}.{}", hpe["Class"].text, hpe["Code"].text);
  const std::string& text = entry["Message"].text;
  if (text.starts_with('[')) return text.substr(1, text.find(']') - 1);
  return entry.has("MessageId") ? entry["MessageId"].text : entry["Oem"]["Lenovo"]["CommonEventID"].text;
}

// Model-labelled: the entries behind each of these glyphs tell of a real fault.
TEST(CatalogCorpus, OnlyRealFaultsAreErrorsInCapturedBmcLogs) {
  SKIP_WITHOUT_CORPUS();
  std::set<std::string> faults;
  const FileList files = list_files(corpus("logs/redfish-logs")).value();
  for (const std::string& path : files.paths) {
    const Json log = read_json(path);
    for (const Json& entry : log["Members"].items) {
      const auto match = built_in_catalog().match({.text = entry["Message"].text,
                                                   .id = id_of(entry),
                                                   .sensor = entry["SensorType"].text,
                                                   .from_bmc = true});
      if (is_fault(match)) faults.insert(match->glyph->name);
    }
  }
  EXPECT_THAT(faults, ElementsAre("cpu.mce.uncorrected", "fan.fault", "gpu.fw_fault", "host.boot_fail",
                                  "host.critical_fault", "mem.ue", "power.fault", "power.input_lost",
                                  "power.psu_fail", "thermal.high", "trust.fw_integrity"));
}

TEST(CatalogCorpus, ARealKernelLogHasNoWarningButItsPanic) {
  SKIP_WITHOUT_CORPUS();
  const std::string log = read_file(corpus("logs/kernel/panic-mlx5.pstore.txt")).value();
  std::vector<std::string> faults;
  for (const auto line : split(log, '\n')) {
    const auto match = built_in_catalog().match({.text = line});
    if (match && match->glyph->severity != Severity::kInfo) faults.push_back(match->glyph->name);
  }
  EXPECT_THAT(faults, ElementsAre("host.panic"));
}

}  // namespace
}  // namespace backstay
