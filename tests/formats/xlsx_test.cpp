#include "formats/number_format.h"
#include "formats/table.h"
#include "support/archives.h"
#include "support/support.h"

namespace backstay {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string workbook() {
  return packed({{"xl/workbook.xml",
                  R"(<workbook><sheets><sheet r:id="cover"/><sheet r:id="fleet"/></sheets></workbook>)"},
                 {"xl/_rels/workbook.xml.rels",
                  R"(<Relationships><Relationship Id="fleet" Target="/xl/worksheets/a.xml"/>
          <Relationship Id="cover" Target="worksheets/b.xml"/></Relationships>)"},
                 {"xl/sharedStrings.xml", R"(<sst><si><t>host</t></si><si><r><t>b</t></r><r><t>mc</t></r></si>
          <si><t>rack</t></si><si><t>R&amp;D</t></si></sst>)"},
                 {"xl/styles.xml",
                  R"(<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="2"/></cellXfs></styleSheet>)"},
                 {"xl/worksheets/b.xml",
                  R"(<worksheet><sheetData><row><c t="s"><v>3</v></c></row></sheetData></worksheet>)"},
                 {"xl/worksheets/a.xml", R"(<x:worksheet><x:sheetData>
          <x:row r="3"><x:c r="B3" t="s"><x:v>0</x:v></x:c><x:c t="s"><x:v>1</x:v></x:c><x:c t="s"><x:v>2</x:v></x:c></x:row>
          <x:row><x:c r="B4" t="inlineStr"><x:is><x:t>n1</x:t></x:is></x:c><x:c s="1"><x:v>7</x:v></x:c>
            <x:c t="s"><x:v>3</x:v></x:c></x:row>
          <x:row><x:c r="B5" t="str"><x:v>n2</x:v></x:c></x:row>
          </x:sheetData><x:mergeCells><x:mergeCell ref="D4:D5"/></x:mergeCells></x:worksheet>)"}},
                ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE);
}

TEST(Xlsx, ReadsTheFirstSheetThatHoldsATable) {
  const Scratch scratch;
  const auto table = read_table(scratch.write("fleet", workbook()));
  ASSERT_TRUE(table) << table.error().message;
  EXPECT_THAT(table->columns, ElementsAre("host", "bmc", "rack"));
  EXPECT_THAT(table->rows, ElementsAre(ElementsAre("n1", "7.00", "R&D"), ElementsAre("n2", "", "R&D")));
  EXPECT_THAT(table->row_numbers, ElementsAre(4, 5));
}

TEST(Xlsx, NamesAWorkbookThatWasCutShort) {
  const Scratch scratch;
  const std::string whole = workbook();
  const auto table = read_table(scratch.write("cut.xlsx", whole.substr(0, whole.size() / 2)));
  ASSERT_FALSE(table);
  EXPECT_THAT(table.error().message, HasSubstr("cut.xlsx: truncated or damaged"));
}

TEST(Xlsx, ShowsNumbersAsExcelDoes) {
  EXPECT_EQ(format_cell_number("1.1000000000000001", "General", false), "1.1");
  EXPECT_EQ(format_cell_number("1.1000000000000001", "0.00", false), "1.10");
  EXPECT_EQ(format_cell_number("7", "000", false), "007");
  EXPECT_EQ(format_cell_number("1234.5", R"([Red]#,##0.0# "days")", false), "1234.5");
  EXPECT_EQ(format_cell_number("0.25", "0%", false), "25%");
  EXPECT_EQ(format_cell_number("46084.5", "m/d/yy h:mm", false), "2026-03-03 12:00:00");
  EXPECT_EQ(format_cell_number("1", "d-mmm-yy", true), "1904-01-02");
}

TEST(Table, IsReadThroughCompression) {
  const Scratch scratch;
  const auto gzipped = packed({{"t", "host,bios\nn1,2\n"}}, ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_GZIP);
  EXPECT_THAT(read_table(scratch.write("t", gzipped)).value().rows, ElementsAre(ElementsAre("n1", "2")));
}

}  // namespace
}  // namespace backstay
