#include "logs/header.h"

#include <random>

#include "logs/syslog_form.h"
#include "support/logs.h"

namespace backstay {
namespace {

using namespace testing;

struct Example {
  std::string_view line;
  std::string_view time;  // with no year, 2000; since boot, empty
  Clock clock;
  std::string_view host;
  double uptime = -1;
};

// The message of each is "NVRM: text".
constexpr Example kExamples[] = {
    {"2026-03-03T10:00:00.400000+01:00 n1 kernel: [  165.500000] NVRM: text", "2026-03-03T09:00:00.400000Z",
     Clock::kExact, "n1", 165.5},
    {"2026-03-03T10:00:00-0500 n1.example.com kernel: NVRM: text", "2026-03-03T15:00:00Z", Clock::kExact,
     "n1.example.com"},
    {"2026-03-03 10:00:00 n1 kernel: NVRM: text", "2026-03-03T10:00:00Z", Clock::kNoZone, "n1"},
    {"Mar  3 10:00:00 n1 kernel: [12345678.000000][ T12] NVRM: text", "2000-03-03T10:00:00Z", Clock::kNoYear,
     "n1", 12345678},
    {"<4>Feb 29 10:00:00 n1/n1 sshd(pam_unix)[7]: NVRM: text", "2000-02-29T10:00:00Z", Clock::kNoYear, "n1"},
    {"Mar  3 10:00:00 2026 n1 kernel: NVRM: text", "2026-03-03T10:00:00Z", Clock::kNoZone, "n1"},
    {"Mar 03 10:00:00.250000 n1 kernel: NVRM: text", "2000-03-03T10:00:00.250000Z", Clock::kNoYear, "n1"},
    {"11月 16 11:33:45 n1 kernel: NVRM: text", "2000-11-16T11:33:45Z", Clock::kNoYear, "n1"},
    {"Okt 16 11:33:45 n1 kernel: NVRM: text", "2000-10-16T11:33:45Z", Clock::kNoYear, "n1"},
    {"Tue 2026-03-03 10:00:00 CET n1 kernel: NVRM: text", "2026-03-03T09:00:00Z", Clock::kExact, "n1"},
    {"1772532000.500000 n1 kernel: NVRM: text", "2026-03-03T10:00:00.500000Z", Clock::kExact, "n1"},
    {"[   12.500000] n1 kernel: NVRM: text", "", Clock::kNone, "n1", 12.5},
    {R"(<4>1 2026-03-03T10:00:00Z n1 kernel - - [a b="x\]y"][c d="]"] NVRM: text)", "2026-03-03T10:00:00Z",
     Clock::kExact, "n1"},
    {"<4>1 - - - - - - \xEF\xBB\xBFNVRM: text", "", Clock::kNone, ""},
    {"[   12.500000] NVRM: text", "", Clock::kNone, "", 12.5},
    {"<6>[   12.500000][    C3] NVRM: text", "", Clock::kNone, "", 12.5},
    {"[   12.500000 <    0.000013>] NVRM: text", "", Clock::kNone, "", 12.5},
    {"6,3964,12500000,-,caller=T1;NVRM: text", "", Clock::kNone, "", 12.5},
    {"[Sun Feb  9 13:31:40 2025] NVRM: text", "2025-02-09T13:31:40Z", Clock::kNoZone, ""},
    {"[Mo Mär  3 13:31:40 2025] NVRM: text", "2025-03-03T13:31:40Z", Clock::kNoZone, ""},
    {"[Jan14 05:26] NVRM: text", "2000-01-14T05:26:00Z", Clock::kNoYear, ""},
    {"kern  :warn  : 2025-01-21T04:41:44,283302+00:00 NVRM: text", "2025-01-21T04:41:44.283302Z",
     Clock::kExact, ""},
    {"[Feb 25 2025 13:59:45] NVRM: text", "2025-02-25T13:59:45Z", Clock::kNoZone, ""},
};

std::string describe(const Header& header) {
  return fmt::format(
      "{}|{}|{}|{}|{}", header.stamp.clock == Clock::kNone ? "" : format_time(header.stamp.time),
      static_cast<int>(header.stamp.clock), header.host,
      header.uptime ? std::chrono::duration<double>(*header.uptime).count() : -1, header.message);
}

TEST(Header, ParsesEachForm) {
  for (const Example& example : kExamples) {
    Header header;
    ASSERT_TRUE(parse_header(example.line, {}, header)) << example.line;
    EXPECT_EQ(describe(header), fmt::format("{}|{}|{}|{}|NVRM: text", example.time,
                                            static_cast<int>(example.clock), example.host, example.uptime));
  }
}

TEST(Header, TakesNoLevelOrDriverForAHost) {
  for (const auto* line :
       {"2026-03-03 10:00:00,123 ERROR main: text",
        "2026-03-03T10:00:00+00:00 pcieport 0000:96:01.0: AER: text", "[    1.000000] EDAC MC0: text",
        "2025-01-21T04:41:44,283302+00:00 usb usb1: text"}) {
    Header header;
    ASSERT_TRUE(parse_header(line, {}, header));
    EXPECT_EQ(header.host, "") << line;
  }
}

TEST(Header, RefusesWhatOnlyLooksLikeOne) {
  for (const auto* line : {"", "[ib_sm_sweep.c:1831]: NEW SWEEP", "2026-02-30T10:00:00Z n1 a: b",
                           "1 ddr error", "3.5 seconds", "\"[Thu Dec 7 02:27:24 UTC 2023]"}) {
    Header header;
    EXPECT_FALSE(parse_header(line, {}, header)) << line;
  }
}

TEST(SyslogForm, AgreesWithTheFullParserOnChangedLines) {
  std::mt19937 random(1);
  int taken = 0;
  for (const Example& example : kExamples) {
    Header learnt;
    ASSERT_TRUE(parse_header(example.line, {}, learnt));
    SyslogForm form;
    form.learn(example.line, learnt);
    for (int trial = 0; trial < 400; ++trial) {
      std::string line(example.line.substr(0, trial % 8 == 0 ? random() % 80 : 80));
      if (!line.empty()) line[random() % line.size()] = "0123456789: .x["[random() % 15];
      Header quick;
      Header full;
      if (!form.parse(line, quick)) continue;
      ++taken;
      ASSERT_TRUE(parse_header(line, learnt.host, full)) << line;
      ASSERT_EQ(describe(quick), describe(full)) << line;
    }
  }
  EXPECT_GT(taken, 1000);
}

TEST(Years, FollowTheFileAndCrossNewYear) {
  const Time modified = *to_time({2026, 1, 5});
  const auto stamp = [](int month, int day) { return *to_time({kPlaceholderYear, month, day}); };
  const Time december = with_year(stamp(12, 30), std::nullopt, modified);
  EXPECT_EQ(format_time(december), "2025-12-30T00:00:00Z");
  EXPECT_EQ(format_time(with_year(stamp(1, 2), december, modified)), "2026-01-02T00:00:00Z");
  EXPECT_EQ(format_time(with_year(stamp(2, 29), std::nullopt, modified)), "2024-02-29T00:00:00Z");
  EXPECT_EQ(years_past_file(*to_time({2027, 1, 2}), *to_time({2026, 12, 25})), -1);
}

}  // namespace
}  // namespace backstay
