#include "base/sizes.h"

#include <gtest/gtest.h>

namespace backstay {
namespace {

TEST(Sizes, AreDecimalOnlyWithAPlainB) {
  EXPECT_EQ(parse_size("1MB"), 1'000'000);
  EXPECT_EQ(parse_size("4.1 gb"), 4'100'000'000);
  for (const char* text : {"1MiB", "1Mi", "1M", "1024k", "1048576B"})
    EXPECT_EQ(parse_size(text), 1 << 20) << text;
  for (const char* text : {"", "M", "12", "-1M", "1X", "1MBB", "1e3M", "9999999TiB", "1.2.3M"})
    EXPECT_FALSE(parse_size(text)) << text;
  EXPECT_EQ(parse_size_or_bytes("12"), 12);
}

TEST(Sizes, ARateIsNeverInBits) {
  EXPECT_EQ(parse_byte_rate("2GB/s"), 2'000'000'000);
  EXPECT_EQ(parse_byte_rate("1.5M"), 3 << 19);
  EXPECT_FALSE(parse_byte_rate("2Gb/s"));
  EXPECT_FALSE(parse_byte_rate("2Gb"));
}

}  // namespace
}  // namespace backstay
