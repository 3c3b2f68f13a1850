#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "formats/table.h"
#include "support/logs.h"

namespace backstay {
namespace {

using namespace testing;

std::vector<Json> rows_of(const std::string& path) {
  return backstay({"glyphs", path, "--json"}).json_lines();
}

Names files_in(std::string_view folder) { return list_files(corpus(folder)).value().paths; }

TEST(Captures, EveryLineOfAKernelLogOrEventLogIsARecord) {
  SKIP_WITHOUT_CORPUS();
  for (const auto* folder : {"logs/kernel", "logs/ipmi-sel"}) {
    for (const auto& path : files_in(folder)) {
      const std::string text = read_file(path).value();
      const auto is_record = [](std::string_view line) {
        return !trim(line).empty() && !line.starts_with("Panic#") && !line.starts_with("dmesg-erst") &&
               !line.starts_with("Scanning") && !(line.starts_with("  ") && line.ends_with(':'));
      };
      EXPECT_EQ(std::ssize(rows_of(path)), std::ranges::count_if(split(text, '\n'), is_record)) << path;
    }
  }
}

TEST(Captures, GetTheirTimes) {
  SKIP_WITHOUT_CORPUS();
  const std::map<std::string, std::string> first_times{
      {"kernel/xid119.dmesg-T.log", "2025-02-23T16:24:18Z"},
      {"kernel/xid13-43-oom.dmesg-decode-iso.log", "2025-01-21T04:41:44.283302Z"},
      {"kernel/fabricmanager.log", "2025-02-25T13:59:45Z"},
      {"kernel/journald.json", "2018-08-21T14:04:21.221373Z"},
      {"kernel/ib-flap.syslog", "-08-17T00:00:24Z"},
      {"ipmi-sel/sel_nerc_2025.txt", "2025-02-25T21:50:09Z"},
      {"ipmi-sel/sel_intel_sr2500_2008.txt", "2008-04-07T16:42:15Z"},
      {"redfish-logs/dell.iDRAC.Embedded.1.Lclog.json", "2024-08-08T23:48:07Z"},
      {"redfish-logs/gigabyte.SEL.json", "2021-02-16T18:14:21Z"},
      {"redfish-logs/nvidia_viking.HGX_GPU_SXM_1.XID.json", "2023-12-07T02:27:24Z"}};
  for (const auto& [name, time] : first_times)
    EXPECT_THAT(rows_of(corpus("logs/" + name)).at(0)["time"].text, EndsWith(time)) << name;
  EXPECT_EQ(rows_of(corpus("logs/kernel/nvswitch.kmsg.log")).at(0)["uptime_s"].text, "206.764307");
  EXPECT_THAT(column(rows_of(corpus("logs/kernel/nvidia-bug-report.kernel-section.log")), "time"),
              Each(ContainsRegex("-11-1[56]T")));
}

TEST(Captures, EveryRedfishMemberIsARecord) {
  SKIP_WITHOUT_CORPUS();
  for (const auto& path : files_in("logs/redfish-logs")) {
    EXPECT_EQ(rows_of(path).size(), parse_json(read_file(path).value()).value()["Members"].items.size())
        << path;
  }
}

TEST(Captures, HealthyPciTreesRaiseNoIncident) {
  SKIP_WITHOUT_CORPUS();
  const Json diagnosis = backstay({"diagnose", corpus("logs/lspci"), "--json"}).json();
  EXPECT_EQ(diagnosis["events"].text, "548");
  EXPECT_THAT(diagnosis["incidents"].items, IsEmpty());
}

// The share of lines whose group has exactly the members of their true group.
double grouping_accuracy(const Names& mined, const Names& truth) {
  std::map<std::string, std::set<std::size_t>> ours;
  std::map<std::string, std::set<std::size_t>> theirs;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    ours[mined.at(i)].insert(i);
    theirs[truth[i]].insert(i);
  }
  std::size_t right = 0;
  for (const auto& [text, lines] : ours) right += lines == theirs[truth[*lines.begin()]] ? lines.size() : 0;
  return static_cast<double>(right) / static_cast<double>(truth.size());
}

TEST(Captures, LoghubIsGroupedBetterThanByDrain3) {
  SKIP_WITHOUT_CORPUS();
  for (const auto& [name, drain] : {std::pair("BGL", 0.969), {"Thunderbird", 0.955}, {"HPC", 0.741}}) {
    const Table table = read_table(corpus(fmt::format("logs/loghub/{}_2k.log_structured.csv", name))).value();
    const auto index = [&](const char* heading) {
      return std::ranges::find(table.columns, heading) - table.columns.begin();
    };
    std::string content;
    Names truth;
    for (const auto& row : table.rows) {
      content += row.at(index("Content")) + "\n";
      truth.push_back(row.at(index("EventId")));
    }
    EXPECT_GT(grouping_accuracy(column(glyphs_of(content), "template"), truth), drain) << name;
  }
}

}  // namespace
}  // namespace backstay
