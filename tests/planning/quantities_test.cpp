#include "planning/quantities.h"

#include <gmock/gmock.h>

namespace backstay::planning {
namespace {

using testing::HasSubstr;

TEST(PlanQuantities, ReadsDurationsOfAnyLength) {
  for (const auto& [text, seconds] : {std::pair{"200ms", 0.2},
                                      {"1h30m", 5400},
                                      {"1h 30m", 5400},
                                      {" 5 min ", 300},
                                      {"100000h", 3.6e8},
                                      {"2 weeks", 1'209'600},
                                      {".5y", 15'768'000},
                                      {"0s", 0},
                                      {"0", 0}})
    EXPECT_DOUBLE_EQ(parse_seconds(text).value(), seconds) << text;
}

TEST(PlanQuantities, SaysWhatIsWrongWithADuration) {
  for (const auto& [text, why] : {std::pair{"5200", "has no unit"},
                                  {"1e3", "has no unit"},
                                  {"-5m", "negative"},
                                  {"1h30", "with a unit"},
                                  {"5,200h", "with a unit"},
                                  {"5M", "with a unit"},
                                  {"h", "with a unit"},
                                  {"", "with a unit"},
                                  {"inf", "with a unit"},
                                  {"99999999999y", "too long"},
                                  {"0.0000001s", "too short"}})
    EXPECT_THAT(parse_seconds(text).error().message, HasSubstr(why)) << text;
}

TEST(PlanQuantities, ReadsSizesRatesSharesAndPrices) {
  EXPECT_EQ(parse_parameters("1.5T"), 1.5e12);
  EXPECT_EQ(parse_bytes_per_second("2 GiB/s"), 0x1p31);
  EXPECT_EQ(parse_share("25%"), 0.25);
  EXPECT_EQ(parse_share("0.25"), 0.25);
  EXPECT_EQ(parse_amount("$1.89"), 1.89);
  for (const auto* text : {"70", "70GB", "0B", "7B0"}) EXPECT_FALSE(parse_parameters(text)) << text;
  for (const auto* text : {"4", "4Gb/s", "0GB/s"}) EXPECT_FALSE(parse_bytes_per_second(text)) << text;
  for (const auto* text : {"25", "101%", "-1%", "%"}) EXPECT_FALSE(parse_share(text)) << text;
  for (const auto* text : {"1,89", "-2", "nan", "$"}) EXPECT_FALSE(parse_amount(text)) << text;
}

TEST(PlanQuantities, WritesFiguresForPeople) {
  EXPECT_EQ(time_text(0.2), "0.2s");
  EXPECT_EQ(time_text(4028.6), "1h 7m");
  EXPECT_EQ(time_text(3.6e8), "11.4 years");
  EXPECT_EQ(money_text(-174'182.4), "-$174,182");
  EXPECT_EQ(money_text(-0.001), "$0");
  EXPECT_EQ(percent_text(0.999999), "99.99%");
}

}  // namespace
}  // namespace backstay::planning
