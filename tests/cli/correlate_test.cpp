#include "cli/correlate.h"

#include <functional>

#include "support/support.h"

namespace backstay {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Sixty hosts, of which every third has firmware 4.16.10. `more` gives the further cells of a row.
std::string table(std::string_view headings, const std::function<std::string(int row, bool bad)>& more) {
  std::string text = fmt::format("Host;Switch FW;Rack;{}\n", headings);
  for (int row = 0; row < 60; ++row) {
    const bool bad = row % 3 == 0;
    text += fmt::format("n{};{};R{};{}\n", row, bad ? "4.16.10" : "4.16.1", row / 10, more(row, bad));
  }
  return text;
}

Outcome correlate(std::string_view text, std::vector<std::string> words) {
  const Scratch scratch;
  words.insert(words.begin(), {"correlate", scratch.write("t.csv", text)});
  return run({correlate_command()}, words);
}

std::string marked(const std::string& yes, const std::string& no) {
  return table("Failed", [&](int, bool bad) { return bad ? yes : no; });
}

TEST(Correlate, ReadsOutcomesInManySpellings) {
  for (const auto& [yes, no] :
       {std::pair("TRUE", "false"), {"3", "0"}, {"Yes", "no"}, {"failed", "OK"}, {"x", ""}}) {
    const Json json = correlate(marked(yes, no), {"--failed", "failed", "--json"}).json();
    EXPECT_EQ(json["schema"].text, "backstay.correlation/1");
    EXPECT_EQ(json["units"].text, "60");
    EXPECT_EQ(json["failed"].text, "20");
    ASSERT_EQ(json["common_causes"].items.size(), 1) << yes;
    EXPECT_EQ(json["common_causes"].items[0]["where"]["Switch FW"].text, "4.16.10");
  }
}

TEST(Correlate, SaysPlainlyThatThereIsNoCause) {
  const auto outcome = correlate(marked("1", "0"), {"--failed", "Failed", "--by", "rack,host"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("No common cause"));
}

TEST(Correlate, NamesWhatItCannotRead) {
  const auto value = correlate(marked("1", "maybe"), {"--failed", "failed"});
  EXPECT_EQ(value.status, 2);
  EXPECT_THAT(value.err, HasSubstr(R"(t.csv: row 3: "maybe" in column "Failed")"));
  const auto column = correlate(marked("1", "0"), {"--failed", "failed", "--by", "rak"});
  EXPECT_EQ(column.status, 2);
  EXPECT_THAT(column.err, HasSubstr(R"(no column "rak"; the columns are: Host, Switch FW, Rack, Failed)"));
}

TEST(Correlate, LeavesOutRowsWhoseOutcomeIsBlank) {
  const auto text = table("failed", [](int row, bool bad) { return row == 4 ? "" : bad ? "1" : "0"; });
  const Json json = correlate(text, {"--failed", "failed", "--json"}).json();
  EXPECT_EQ(json["units"].text, "59");
  EXPECT_THAT(texts(json["warnings"]), ElementsAre(HasSubstr("blank in 1 row, first row 6: left out")));
}

Outcome with_exposure(const std::string& first, const std::string& others) {
  const auto text = table(
      "failed;ran", [&](int row, bool bad) { return fmt::format("{};{}", bad, row == 0 ? first : others); });
  return correlate(text, {"--failed", "failed", "--exposure", "RAN", "--json"});
}

TEST(Correlate, ReadsExposureInAnyNotationThatIsNotAmbiguous) {
  for (const auto& [first, others] :
       {std::pair("1200,0", "1.000"), {"1,200", "1,000.0"}, {"50d", "1 000 h"}}) {
    const Json json = with_exposure(first, others).json();
    ASSERT_THAT(json["common_causes"].items, testing::SizeIs(1)) << first;
    EXPECT_NEAR(std::stod(json["common_causes"].items[0]["exposure"].text), 20'200, 0.1) << first;
  }
  EXPECT_THAT(with_exposure("1,200", "900").err,
              AllOf(HasSubstr("row 2"), HasSubstr("decimals or thousands")));
  EXPECT_THAT(with_exposure("-1", "900").err, HasSubstr("0 or more"));
}

TEST(Correlate, LeavesOutGiveawaysButNotAPerfectCause) {
  const auto text = table("status;failure reason;ecc_status;failed",
                          [](int, bool bad) { return bad ? "down;xid;off;1" : "up;;on;0"; });
  const Json json = correlate(text, {"--failed", "failed", "--json"}).json();
  EXPECT_THAT(texts(json["warnings"]), ElementsAre(HasSubstr(": status, failure reason;")));
  const auto& equivalent = json["common_causes"].items.at(0)["equivalent"].items;
  ASSERT_EQ(equivalent.size(), 1);
  EXPECT_EQ(equivalent[0]["ecc_status"].text, "off");
  EXPECT_THAT(correlate(text, {"--failed", "failed", "--by", "status"}).err, IsEmpty());
}

}  // namespace
}  // namespace backstay
