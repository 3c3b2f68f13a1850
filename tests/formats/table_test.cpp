#include "formats/table.h"

#include "base/text.h"
#include "support/support.h"

namespace backstay {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

// "host|bios / n1|1.1", or the error.
std::string read(std::string_view bytes) {
  const Scratch scratch;
  const auto table = read_table(scratch.write("fleet", bytes));
  if (!table) return table.error().message;
  std::string text = join(table->columns, "|");
  for (const auto& row : table->rows) text += " / " + join(row, "|");
  return text;
}

constexpr std::string_view kClean = "host|bios|rack / n1|1.1|A / n2|1.10|A";

TEST(Table, ReadsDelimitedTextHoweverItWasSaved) {
  for (const std::string_view text : {
           "host,bios,rack\nn1,1.1,A\nn2,1.10,A",
           "host\tbios\track\r\nn1\t1.1\tA\r\nn2\t1.10\tA\r\n",
           "\xEF\xBB\xBFhost;bios;rack\rn1;1.1;A\rn2;1.10;A\r\x1A",
           "sep=:\nhost:bios:rack\nn1:1.1:A\nn2:1.10:A\n",
           "\"host\", \"bios\" ,rack\r\r\n n1 ,=\"1.1\",A\xC2\xA0\r\r\nn2,\"1.10\",A\r\r\n",
           "| host | bios | rack |\n|---|---|---|\n| n1 | 1.1 | A |\n| n2 | 1.10 | A |\n",
           " host | bios | rack\n------+------+-----\n n1 | 1.1 | A\n n2 | 1.10 | A\n(2 rows)\n",
           "host  bios  rack\nn1    1.1   A\nn2    1.10  A\n",
           "Fleet, east;;\nDate:;2026;\n;;\nhost;bios;rack\n\nn1;1.1;A\n;;\nn2;1.10;A\nTotal;2;\n",
           "Site,Frankfurt\nhost,bios,rack\nn1,1.1,A\nn2,1.10,A\nExported by ops\n",
           "Fleet,hall two,east wing\n\nhost,bios,rack\nn1,1.1,A\nn2,1.10,A\n",
           "# from the CMDB, by hand, today\nhost,bios,rack\nn1,1.1,A\n#n9,1.1,B\nn2,1.10,A\n",
           "# host,bios,rack\nn1,1.1,A\nn2,1.10,A\n",
           ",host,,bios,rack,\n,n1,,1.1,A,\n,host,,bios,rack,\n,n2,,1.10,A\n",
       }) {
    EXPECT_EQ(read(text), kClean) << text;
  }
}

TEST(Table, ReadsJsonOfEveryUsualShape) {
  for (
      const std::string_view text : {
          R"([{"host":"n1","bios":1.1,"rack":"A"},{"rack":"A","host":"n2","bios":1.10}])",
          R"({"n1":{"bios":"1.1","rack":"A"},"n2":{"bios":"1.10","rack":"A"}})",
          R"({"meta":{"by":"ops"},"data":{"hosts":{"n1":{"bios":1.1,"rack":"A"},"n2":{"bios":1.10,"rack":"A"}}}})",
          R"({"count":2,"results":[{"host":"n1","bios":1.1,"rack":"A"},{"host":"n2","bios":1.10,"rack":"A"}]})",
          "{\"host\":\"n1\",\"bios\":1.1,\"rack\":\"A\"}\n{\"host\":\"n2\",\"bios\":1.10,\"rack\":\"A\"}\n",
          R"({"columns":["host","bios","rack"],"data":[["n1",1.1,"A"],["n2",1.10,"A"]]})",
          R"({"host":["n1","n2"],"bios":[1.1,1.10],"rack":["A","A"]})",
          R"(// fleet
              [{"host":"n1","bios":1.1,"rack":"A",},{"host":"n2","bios":1.10,"rack":"A"},])",
      }) {
    EXPECT_EQ(read(text), kClean) << text;
  }
}

TEST(Table, FlattensNestedJson) {
  EXPECT_EQ(read(R"([{"host":"n1","nic":{"fw":"28"},"tags":["a","b"]},{"host":"n2","nic":{"fw":NaN}}])"),
            "host|nic.fw|tags / n1|28|a, b / n2||");
}

TEST(Table, DecodesUtf16AndWindows1252) {
  std::string wide = "\xFF\xFE";
  for (const char c : "host\tsite\r\nn1\tK\xF6ln\r\n"s) wide += {c, '\0'};
  EXPECT_EQ(read(wide), "host|site / n1|Köln");
  EXPECT_EQ(read("host;site\nn1;K\xF6ln \x96 Ost\n"), "host|site / n1|Köln – Ost");
}

TEST(Table, TellsTheSeparatorFromCharactersInValues) {
  EXPECT_EQ(read("host;years\nn1;1,5\nn2;2,5\n"), "host|years / n1|1,5 / n2|2,5");
  EXPECT_EQ(read("host,tags\nn1,a;b;c\nn2,a;b;d\n"), "host|tags / n1|a;b;c / n2|a;b;d");
  EXPECT_EQ(read("host,note\nn1,\"a, \"\"b\"\"\nc\"\nn2,19\" rack\n"),
            "host|note / n1|a, \"b\"\nc / n2|19\" rack");
}

TEST(Table, WarnsOfLongRowsAndRepeatedHeadings) {
  const Scratch scratch;
  const auto table = read_table(scratch.write("t.csv", "host,fw,FW\n\nn1,1\nn2,1,2,3\nn3,1,2\n")).value();
  EXPECT_THAT(table.columns, ElementsAre("host", "fw", "FW (2)"));
  EXPECT_THAT(table.rows[0], ElementsAre("n1", "1", ""));
  EXPECT_THAT(table.row_numbers, ElementsAre(3, 4, 5));
  EXPECT_THAT(table.warnings, ElementsAre(HasSubstr("t.csv: two columns"), HasSubstr("first row 4")));
}

TEST(Table, SaysWhatIsWrongWithAFileThatIsNone) {
  EXPECT_THAT(read("\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1"), HasSubstr("save it as plain .xlsx or CSV"));
  EXPECT_THAT(read("\177ELF\2\1\1\0\0\0\0\3>"s), HasSubstr("fleet: is a binary file"));
  EXPECT_THAT(read("\n\n"), HasSubstr("is empty"));
  EXPECT_THAT(read("host,bios\n"), HasSubstr("no rows"));
  EXPECT_THAT(read("{\"host\":\"n1\"}\n{\"host\":"), HasSubstr("line 2: not valid JSON"));
}

}  // namespace
}  // namespace backstay
