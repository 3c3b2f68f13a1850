#include "diagnose/html_report.h"

#include "diagnose/html_headings.h"
#include "diagnose/html_racks.h"
#include "support/logs.h"

namespace backstay {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::vector<FleetHost> fleet(int hosts, int per_rack) {
  std::vector<FleetHost> all;
  all.reserve(hosts);
  for (int i = 0; i < hosts; ++i)
    all.push_back({fmt::format("n{:06}", i), per_rack > 0 ? fmt::format("R{}", i / per_rack) : ""});
  return all;
}

Names labels_of(const std::vector<FleetHost>& hosts) {
  Names labels;
  for (const Rack& rack : racks_of(hosts))
    labels.push_back(fmt::format("{}:{}", rack.label, rack.hosts.size()));
  return labels;
}

TEST(HtmlHeadings, FindTheRackHoweverItIsSpelled) {
  for (const auto* heading : {"rack", "RACK", "Rack #", "rack_id", "RackName", "rackid", "Cabinet No.",
                              "Server Rack", "topology.example.com/rack"})
    EXPECT_TRUE(is_rack_heading(heading)) << heading;
  for (const auto* heading :
       {"rack unit", "Rack PDU", "position in rack", "track", "tracking id", "cable", ""})
    EXPECT_FALSE(is_rack_heading(heading)) << heading;
}

TEST(HtmlHeadings, TellEquipmentFromWhatIsPrivate) {
  for (const auto* heading : {"Vendor", "SerialNumber", "bmc_firmware", "BIOS", "kernel (logs)"})
    EXPECT_TRUE(is_equipment_heading(heading)) << heading;
  for (const auto* heading : {"owner", "bmc_ip", "price", "BIOS password", "product key"})
    EXPECT_FALSE(is_equipment_heading(heading)) << heading;
}

TEST(HtmlRacks, AreInNaturalOrderWithTheUnplacedLast) {
  EXPECT_THAT(labels_of({{"a", "R10"}, {"b", ""}, {"c", "R2"}, {"d", "r2"}}),
              ElementsAre("R2:2", "R10:1", "no rack:1"));
}

TEST(HtmlRacks, ComeFromTheNamesWithoutAnInventory) {
  std::vector<FleetHost> hosts;
  hosts.reserve(8);
  for (int i = 0; i < 8; ++i) hosts.push_back({fmt::format("gpu-r{}-n{}.example.com", i / 4, i % 4)});
  EXPECT_THAT(labels_of(hosts), ElementsAre("gpu-r0:4", "gpu-r1:4"));
  EXPECT_THAT(labels_of(fleet(20, 0)), ElementsAre("n000000 …:16", "n000016 …:4"));
}

TEST(HtmlReport, StaysSmallAt100000HostsHoweverTheyAreRacked) {
  for (const int per_rack : {0, 1, 8, 100'000}) {
    Diagnosis diagnosis{.hosts = 100'000, .incidents = {Incident{.survivors = {"n000004"}}}};
    diagnosis.charts.hosts = fleet(100'000, per_rack);
    for (std::size_t i = 0; i < diagnosis.hosts; i += 4)
      diagnosis.incidents[0].affected.push_back(diagnosis.charts.hosts[i].name);
    const std::string page = to_html(diagnosis);
    EXPECT_LT(page.size(), 1'200'000U) << per_rack;
    EXPECT_THAT(page, AllOf(HasSubstr("24,999 failed"), HasSubstr("1 failed as survivor"),
                            HasSubstr("75,000 no fault found")));
  }
}

TEST(HtmlReport, SaysHowManyIncidentsItLeftOut) {
  const Diagnosis diagnosis{.incidents = std::vector<Incident>(1000)};
  EXPECT_THAT(to_html(diagnosis), HasSubstr("And 960 more incidents"));
}

TEST(HtmlReport, ListsForAShellHoldOnlyHostNames) {
  const Diagnosis diagnosis{
      .incidents = {Incident{.affected = {"n1", "n2"}, .charts = {.at_risk = {"$(id)", "n3"}}}}};
  EXPECT_THAT(to_html(diagnosis), AllOf(HasSubstr("<code>n[1-2]</code>"), HasSubstr("<code>n3</code>"),
                                        HasSubstr("Left out: 1 name"), Not(HasSubstr("$(id)"))));
}

TEST(HtmlReport, NeverShowsAVictimAsFailed) {
  Diagnosis diagnosis{
      .incidents = {{.category = Category::kGpuOom,
                     .hardware = false,
                     .host = "n2",
                     .rank = 4,
                     .jobs = {{.id = "77", .hosts = {"n1", "n2", "n3"}, .victim_ranks = {0, 1, 5}}},
                     .affected = {"n1", "n2"}}},
      .charts = {.hosts = {{"n1", "R1"}, {"n2", "R1"}, {"n3", "R1"}, {"n4", "R1"}}}};
  EXPECT_THAT(to_html(diagnosis),
              AllOf(HasSubstr("<h1>Not hardware: GPU out of memory on n2, rank 4</h1>"),
                    HasSubstr("3 victim ranks"), HasSubstr("R1: 1 of 4 hosts failed"),
                    HasSubstr("n1: ran the failed job"), HasSubstr("<code>n[1,3]</code>")));

  diagnosis.incidents[0] = {.jobs = diagnosis.incidents[0].jobs, .affected = {"n1", "n2"}};
  EXPECT_THAT(to_html(diagnosis),
              AllOf(HasSubstr("<h1>Cause unknown</h1>"), HasSubstr("R1: 0 of 4 hosts failed")));
}

TEST(HtmlReport, KeepsPasswordsOfTheInventoryOut) {
  TestFleet hosts(16, 1);
  std::string inventory = "host,Rack ID,serial,BMC password\n";
  for (int i = 0; i < 16; ++i) inventory += fmt::format("n{},A{},SN{},swordfish{}\n", i, i / 8, i, i % 2);
  for (int i = 0; i < 8; ++i) hosts.crash(i);
  hosts.syslog(12, -5h, "kernel: NVRM: Xid (PCI:0000:4c:00): 79, pid=1, GPU has fallen off the bus.");
  const std::string page = hosts.scratch().path("report.html");
  const auto outcome = backstay({"diagnose", hosts.write(), "--inventory",
                                 hosts.scratch().write("own.csv", inventory), "--html", page});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(read_file(page).value(),
              AllOf(HasSubstr("A0: 8 of 8 hosts failed"), HasSubstr("SN12"), Not(HasSubstr("swordfish"))));
}

}  // namespace
}  // namespace backstay
