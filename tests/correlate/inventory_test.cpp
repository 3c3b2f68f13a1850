#include "correlate/inventory.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "support/support.h"

namespace backstay {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;
using testing::Not;
using testing::Pair;

std::map<std::string, std::string> facts(const Inventory& inventory, std::string_view host) {
  const auto index = std::ranges::find(inventory.hosts, host) - inventory.hosts.begin();
  std::map<std::string, std::string> known;
  for (const auto& [name, values] : inventory.attributes) {
    if (!values.at(index).empty()) known[name] = values[index];
  }
  return known;
}

std::string member(std::string_view id, std::string_view name, std::string_view version) {
  return fmt::format(
      R"({{"@odata.id":"/redfish/v1/UpdateService/FirmwareInventory/{0}","Id":"{0}","Name":"{1}","Version":"{2}"}})",
      id, name, version);
}

TEST(Inventory, TakesTheColumnThatMatchesTheLogsAsTheHosts) {
  const Scratch scratch;
  const auto path =
      scratch.write("t.csv", "Name;Rechner;BIOS\nasset7;N1.example.org;1.1\nasset8;n2.example.org;n/a\n");
  const auto inventory = read_inventory({path}, {"n1", "n2"}).value();
  EXPECT_THAT(inventory.hosts, ElementsAre("N1.example.org", "n2.example.org"));
  EXPECT_THAT(facts(inventory, "N1.example.org"), ElementsAre(Pair("BIOS", "1.1"), Pair("Name", "asset7")));
  EXPECT_THAT(facts(inventory, "n2.example.org"), ElementsAre(Key("Name")));
}

TEST(Inventory, FallsBackOnTheHeadingAndElseSaysWhatIsMissing) {
  const Scratch scratch;
  EXPECT_THAT(read_inventory({scratch.write("a", "rack,Host Name\n1,n1\n1,n2\n")}, {"other"}).value().hosts,
              ElementsAre("n1", "n2"));
  const auto inventory = read_inventory({scratch.write("b", "rack,bios\n1,2\n1,3\n")}, {"n1"});
  ASSERT_FALSE(inventory);
  EXPECT_THAT(inventory.error().message, HasSubstr("no column names the hosts"));
}

TEST(Inventory, JoinsFilesAndHostLists) {
  const Scratch scratch;
  const auto racks = scratch.write("racks.csv", "nodes,rack\nn[1-2],A\nn3,B\n");
  const auto bios =
      scratch.write("bios.json", R"({"N2.example.org": {"bios": "1.10"}, "n3": {"bios": "1.1"}})");
  const auto inventory = read_inventory({racks, bios}, {"n1", "n2", "n3"}).value();
  EXPECT_THAT(inventory.hosts, ElementsAre("n1", "N2.example.org", "n3"));
  EXPECT_THAT(facts(inventory, "N2.example.org"), ElementsAre(Pair("bios", "1.10"), Pair("rack", "A")));
  EXPECT_THAT(inventory.warnings, IsEmpty());
}

TEST(Inventory, KeepsNamesakesInDifferentDomainsApart) {
  const Scratch scratch;
  const auto path = scratch.write("t.csv", "host,bios\nn1.east.org,1\nn1.west.org,2\n");
  EXPECT_THAT(read_inventory({path}, {}).value().hosts, ElementsAre("n1.east.org", "n1.west.org"));
}

TEST(Inventory, TrustsNeitherOfTwoValuesThatConflict) {
  const Scratch scratch;
  const auto path = scratch.write("t.csv", "host,bios,rack\nn1,1.1,A\nN1,1.10,a\nn2,2,B\nn2,2,B\n");
  const auto inventory = read_inventory({path}, {}).value();
  EXPECT_THAT(facts(inventory, "n1"), ElementsAre(Pair("rack", "A")));
  EXPECT_THAT(inventory.warnings,
              ElementsAre(AllOf(HasSubstr("t.csv"), HasSubstr(R"(n1 has bios "1.1" and "1.10")"))));
}

TEST(FirmwareInventory, TakesTheHostFromTheFileOrItsFolder) {
  const Scratch scratch;
  const auto bios = member("BIOS", "BIOS", "1.4");
  scratch.write("inv/n1.json", R"({"Members":[)" + bios + "]}");
  scratch.write("inv/n2/firmware.json", "[" + bios + "]");
  scratch.write("inv/n3.members.jsonl", bios + "\n" + member("BMC", "BMC", "11") + "\n");
  scratch.write("inv/n4/BIOS.json", bios);
  scratch.write("inv/n5-bmc.json", bios);
  scratch.write("inv/n6/redfish/v1/UpdateService/FirmwareInventory/BIOS/index.json", bios);
  scratch.write("inv/n7.bios.json", bios);
  scratch.write("inv/n7.bmc.json", member("BMC", "BMC", "11"));
  scratch.write("inv/notes.bin", std::string(9, '\1'));
  const auto inventory = read_inventory({scratch.path("inv")}, {"n1", "n5"}).value();
  EXPECT_THAT(inventory.hosts, ElementsAre("n1", "n2", "n3", "n4", "n5", "n6", "n7"));
  EXPECT_THAT(inventory.attributes.front().values, testing::Each("1.4"));
  EXPECT_THAT(inventory.warnings, ElementsAre(HasSubstr("notes.bin")));
}

TEST(FirmwareInventory, IsToldFromATableOfNamesAndVersions) {
  const Scratch scratch;
  const auto path = scratch.write("t.json", R"([{"Name":"n1","Version":"1"},{"Name":"n2","Version":"2"}])");
  EXPECT_THAT(read_inventory({path}, {"n1"}).value().hosts, ElementsAre("n1", "n2"));
}

TEST(FirmwareInventory, CanBeOneFileKeyedByHost) {
  const Scratch scratch;
  const auto collection = R"({"Members":[)" + member("BIOS", "BIOS", "1.4") + "]}";
  const auto path = scratch.write("all.json", fmt::format(R"({{"n1":{0},"n2":{0}}})", collection));
  EXPECT_THAT(facts(read_inventory({path}, {}).value(), "n2"), ElementsAre(Pair("BIOS", "1.4")));
}

TEST(FirmwareInventory, NamesAPartAlikeOnEveryHostAndSkipsIdleImages) {
  const Scratch scratch;
  scratch.write("n1.json", member("Installed-159-1.8.2__BIOS.Setup.1-1", "BIOS", "1.8.2") +
                               member("Previous-159-1.2.4__BIOS.Setup.1-1", "BIOS", "1.2.4") +
                               member("7", "Adapter - B8:3F:D2:90:97:C4", "24.1") +
                               member("8", "Drive", "B") + member("9", "Drive", "A") +
                               member("10", "Redundant System ROM", "2.5"));
  scratch.write("n2.json", member("Installed-159-1.9.0__BIOS.Setup.1-1", "BIOS", "1.9.0") +
                               member("3", "Adapter - B8:3F:D2:11:22:33", "24.2") +
                               member("BMC-Backup", "BMC", "1"));
  const auto inventory = read_inventory({scratch.path()}, {}).value();
  EXPECT_THAT(facts(inventory, "n1"),
              ElementsAre(Pair("Adapter", "24.1"), Pair("BIOS.Setup.1-1", "1.8.2"), Pair("Drive", "A + B")));
  EXPECT_THAT(facts(inventory, "n2"), ElementsAre(Pair("Adapter", "24.2"), Pair("BIOS.Setup.1-1", "1.9.0")));
}

TEST(FirmwareInventory, KeepsAPlusWithinAVersion) {
  const Scratch scratch;
  scratch.write("n1.json", member("7", "Drive", "2.4+g1") + member("8", "Drive", "2.5+g2") +
                               member("9", "Drive", "2.4+g1"));
  EXPECT_THAT(facts(read_inventory({scratch.path()}, {}).value(), "n1"),
              ElementsAre(Pair("Drive", "2.4+g1 + 2.5+g2")));
}

TEST(FirmwareInventory, WarnsOfACollectionOfBareLinks) {
  const Scratch scratch;
  const auto path = scratch.write(
      "n1.json", R"({"Members":[{"@odata.id":"/redfish/v1/UpdateService/FirmwareInventory/1"}]})");
  EXPECT_THAT(read_inventory({path}, {}).value().warnings, ElementsAre(HasSubstr("n1.json: holds links")));
}

TEST(FirmwareInventory, ReadsTheRunningVersionsOfSixRealMachines) {
  SKIP_WITHOUT_CORPUS();
  const auto inventory = read_inventory({corpus("logs/firmware-inventory")}, {}).value();
  EXPECT_THAT(inventory.hosts,
              ElementsAre("dell", "hpe", "lenovo", "nvidia_gb200", "nvidia_viking", "supermicro"));
  EXPECT_THAT(inventory.warnings, IsEmpty());
  EXPECT_THAT(facts(inventory, "dell"), Contains(Pair("BIOS.Setup.1-1", "1.8.2")));
  EXPECT_THAT(facts(inventory, "hpe"), Contains(Pair("System ROM", "A42 v2.60 (08/11/2022)")));
  EXPECT_THAT(facts(inventory, "lenovo"), Contains(Pair("BMC-Primary", "42S-2.83")));
  EXPECT_THAT(facts(inventory, "nvidia_gb200"), Contains(Pair("HGX_FW_GPU_1", "97.00.72.00.00")));
  EXPECT_THAT(facts(inventory, "supermicro"), Contains(Pair("BMC", "11.01.01")));
  for (const Attribute& attribute : inventory.attributes) {
    EXPECT_THAT(lower(attribute.name),
                Not(testing::ContainsRegex("backup|golden|pending|staging|redundant|..:..:..:")));
  }
}

}  // namespace
}  // namespace backstay
