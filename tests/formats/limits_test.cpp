#include "formats/archive.h"
#include "formats/json_documents.h"
#include "formats/table.h"
#include "formats/yaml.h"
#include "support/archives.h"
#include "support/support.h"

namespace backstay {
namespace {

using testing::HasSubstr;

template <typename T>
std::string refusal(const Result<T>& result) {
  return result ? "accepted" : result.error().message;
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  for (std::size_t i = 0; i < times; ++i) all += text;
  return all;
}

std::string workbook(const std::string& sheet, const std::string& shared = "") {
  return packed({{"xl/workbook.xml", R"(<workbook><sheets><sheet id="a"/></sheets></workbook>)"},
                 {"xl/_rels/workbook.xml.rels", R"(<R><r Id="a" Target="s.xml"/></R>)"},
                 {"xl/sharedStrings.xml", "<s><si><t>" + shared + "</t></si></s>"},
                 {"xl/s.xml", "<w>" + sheet + "</w>"}},
                ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE);
}

TEST(FormatLimits, NestingIsBounded) {
  EXPECT_EQ(refusal(parse_json(repeated("[", 100) + repeated("]", 100))), "accepted");
  EXPECT_THAT(refusal(parse_json(repeated("[", 101) + repeated("]", 101))),
              HasSubstr("nested more than 100 deep"));
  EXPECT_THAT(refusal(parse_yaml(repeated("- ", 101), "a.yaml")),
              HasSubstr("a.yaml:1:201: nested more than 100 deep"));
  EXPECT_THAT(refusal(parse_tables(workbook(repeated("<a>", 100'000) + repeated("</a>", 100'000)), "t")),
              HasSubstr("no sheet holds"));
}

TEST(FormatLimits, DocumentsOfOneTextShareTheLimitOnValues) {
  std::size_t values = kMaxJsonValues - 5;
  EXPECT_EQ(refusal(parse_json_counting(R"([1, ",,,,,,"])", values)), "accepted");
  EXPECT_THAT(refusal(parse_json_counting("[1, 2]", values)), HasSubstr("more than 4,000,000 values"));
}

TEST(FormatLimits, AFewBytesCannotStandForEndlessCells) {
  EXPECT_THAT(refusal(parse_tables("host,a\n" + repeated(",", 20'000) + "x\n", "t")),
              HasSubstr("t: has more than 16,384 columns"));
  std::string header = "host";
  for (int i = 0; i < 4000; ++i) header += fmt::format(",c{}", i);
  EXPECT_THAT(refusal(parse_tables(header + '\n' + repeated("1,2\n", 4001), "t")),
              HasSubstr("more than 16,000,000 cells"));
  const auto rows = "<sheetData>" + repeated(R"(<row><c t="s"><v>0</v></c></row>)", 2) + "</sheetData>";
  const auto merged = "<mergeCells>" + repeated(R"(<mergeCell ref="A1:A2"/>)", 200) + "</mergeCells>";
  EXPECT_THAT(refusal(parse_tables(workbook(rows + merged, std::string(1 << 20, 'x')), "t")),
              HasSubstr("bytes of text"));
}

TEST(FormatLimits, EachLayerOfCompressionIsSeen) {
  const auto twice = packed({{"", packed({{"", "text"}}, ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_XZ)}},
                            ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_XZ);
  MemoryStream nothing("");
  std::string inner;
  ASSERT_TRUE(for_each_member(
      twice, nothing, [&](const ArchiveMember& member) { inner = read_all(member.content, 1000).value(); }));
  EXPECT_TRUE(is_archive(inner));
}

}  // namespace
}  // namespace backstay
