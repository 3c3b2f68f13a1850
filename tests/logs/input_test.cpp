#include <filesystem>

#include "base/text.h"
#include "base/unicode.h"
#include "support/archives.h"
#include "support/logs.h"

namespace backstay {
namespace {

using namespace testing;

constexpr std::string_view kXid =
    "[  500.000000] NVRM: Xid (PCI:0000:4c:00): 79, GPU has fallen off the bus.\n";

std::string gzipped(std::string_view text) {
  return packed({{"x", std::string(text)}}, ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_GZIP);
}

TEST(Input, ReadsArchivesByContentAndWithinEachOther) {
  const Members members{{"./logs/n1/dmesg.1.gz", gzipped(kXid)},
                        {"./logs/n2/dmesg", "[    1.000000] fine\n"}};
  for (const auto& [format, filter] : {std::pair(ARCHIVE_FORMAT_TAR_GNUTAR, ARCHIVE_FILTER_NONE),
                                       {ARCHIVE_FORMAT_TAR, ARCHIVE_FILTER_GZIP},
                                       {ARCHIVE_FORMAT_TAR, ARCHIVE_FILTER_ZSTD},
                                       {ARCHIVE_FORMAT_TAR, ARCHIVE_FILTER_XZ},
                                       {ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE}}) {
    const Json diagnosis = diagnosis_of(packed(members, format, filter), "bundle");
    EXPECT_EQ(diagnosis["hosts"].text, "2");
    EXPECT_THAT(diagnosis["warnings"].items, IsEmpty());
    EXPECT_EQ(only_incident(diagnosis)["host"].text, "n1");
    EXPECT_THAT(only_incident(diagnosis)["evidence"].items.at(0)["file"].text,
                EndsWith("bundle/logs/n1/dmesg.1.gz"));
  }
}

TEST(Input, KeepsWhatCameBeforeTheCutInATruncatedArchive) {
  std::mt19937 random(1);
  std::string text(kXid);
  for (int i = 0; i < 12'000; ++i) text += fmt::format("[  600.000000] id {} {}\n", random(), random());
  const std::string bytes = gzipped(text);
  const Json diagnosis = diagnosis_of(bytes.substr(0, bytes.size() * 3 / 4), "n1.log.gz");
  EXPECT_EQ(only_incident(diagnosis)["category"].text, "gpu-off-bus");
  EXPECT_THAT(texts(diagnosis["warnings"]),
              ElementsAre(AllOf(HasSubstr("n1.log.gz"), HasSubstr("truncated"))));
}

TEST(Input, WarnsOfEachBadFileAndGoesOn) {
  const Scratch scratch;
  std::mt19937 random(1);
  std::string noise(5000, '\0');
  for (char& c : noise) c = static_cast<char>(random());
  std::string nested(kXid);
  for (int depth = 0; depth < 9; ++depth)
    nested = packed({{"x", nested}}, ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE);
  scratch.write("n1/dmesg", kXid);
  scratch.write("n1/core", noise);
  scratch.write("n1/empty", "");
  scratch.write("n1/nested", nested);
  std::filesystem::create_symlink("nowhere", scratch.path("n1/dangling"));
  std::filesystem::create_directory_symlink("..", scratch.path("n1/loop"));
  const Json diagnosis = backstay({"diagnose", scratch.path(), "--json"}).json();
  EXPECT_EQ(diagnosis["events"].text, "1");
  EXPECT_THAT(texts(diagnosis["warnings"]),
              UnorderedElementsAre(HasSubstr("n1/core"), HasSubstr("n1/dangling"), HasSubstr("n1/nested")));
}

TEST(Input, ReadsTextAsItGetsSaved) {
  std::string utf16 = "\xFF\xFE";
  for (const char c : kXid) utf16 += {c, '\0'};
  const std::string line(trim(kXid));
  for (const std::string& text :
       {utf16, std::string(kByteOrderMark) + line + "\r\n", line, std::string(300'000, '\0') + line,
        "\x1b[32m" + line.substr(0, 15) + "\x1b[0m" + line.substr(15)}) {
    const auto rows = glyphs_of(text);
    EXPECT_THAT(column(rows, "glyph"), ElementsAre("gpu.off_bus"));
    EXPECT_THAT(column(rows, "uptime_s"), ElementsAre("500"));
  }
}

TEST(Input, NumbersLinesAcrossBlocksAndLongLines) {
  const auto rows = glyphs_of("a\n" + std::string(400'000, 'x') + "\n\n" + std::string(kXid));
  EXPECT_THAT(column(rows, "line"), ElementsAre("1", "2", "4"));
}

TEST(Input, SurvivesDamagedCopiesOfEveryFormat) {
  const std::string sample =
      "2026-03-03T10:00:00.400000+00:00 n1 kernel: [  5.000000] pcieport 0000:97:00.0: PCIe Bus Error: "
      "severity=Uncorrected (Fatal)\n"
      "<4>1 2026-03-03T10:00:00Z n2 kernel - - [a b=\"c\"] text\nn3: 6,1,5,-;NVRM: The NVIDIA GPU "
      "0000:ca:00.0\n[Jan14 05:26] a\n[  +0.1] b\n"
      "ID | Date | Time | Name | Type | Event\n1 | 03/03/26 | 10:00:01 PM EST | Processor (a|b) | IERR | "
      "Asserted\nRecord: 1\nDate/Time: 03/13/2026 10:00:01\n"
      "----------------\nn[1-3]\n----------------\n9b:00.0 3D controller: NVIDIA (rev ff)\n\tBus: "
      "primary=00, secondary=01, subordinate=02\n"
      "{\"Members\": [{\"Message\": \"%1\", \"MessageArgs\": [1], \"Created\": "
      "\"2026-03-03T10:00:00Z\"}]}\n__CURSOR=1\n__REALTIME_TIMESTAMP=1\nMESSAGE\n\n";
  const Scratch scratch;
  std::mt19937 random(1);
  for (int i = 0; i < 400; ++i) {
    std::string text = sample;
    for (int change = 0; change < 6; ++change) {
      text.replace(random() % text.size(), random() % 12,
                   sample.substr(random() % sample.size(), random() % 8));
    }
    scratch.write(fmt::format("h{}/log", i), text);
  }
  EXPECT_GT(backstay({"glyphs", scratch.path(), "--json"}).json_lines().size(), 4000U);
  EXPECT_EQ(backstay({"diagnose", scratch.path(), "--all"}).status, 0);
}

TEST(Input, GzipLosesNothingToAHoleACutOrASecondMember) {
  const std::string first = gzipped(std::string(3000, '\0') + "[    1.000000] a\n");
  const std::string second = gzipped(kXid);
  const auto rows = glyphs_of(first + second.substr(0, second.size() - 6));
  EXPECT_THAT(column(rows, "uptime_s"), ElementsAre("1", "500"));
}

TEST(Input, AnErrorFromCollectingIsNoHealthyLog) {
  for (const auto* text :
       {"dmesg: read kernel buffer failed: Operation not permitted\n", "<html>\n<body>Log in</body>\n",
        R"({"error": {"code": "Base.1.0.GeneralError", "message": "no"}})"}) {
    const Scratch scratch;
    const Outcome outcome = backstay({"diagnose", scratch.write("n1.log", text)});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("holds an error"));
  }
}

}  // namespace
}  // namespace backstay
