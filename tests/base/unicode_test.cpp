#include "base/unicode.h"

#include "formats/json_writer.h"
#include "support/support.h"

namespace backstay {
namespace {

using namespace testing;

TEST(Printable, EscapesControlsAndKeepsText) {
  EXPECT_EQ(printable("a\x1b[2J\tü\xff\r\xc2\x9b"), "a\\x1b[2J ü\\xff\\x0d\\xc2\\x9b");
  EXPECT_EQ(printable(std::string("\xe2\x80") + "\xae"), "\\xe2\\x80\\xae");
}

TEST(Utf16, LeavesHalfOfASurrogatePairForLater) {
  const std::string bytes("A\0\x3d\xd8\x00\xde", 6);
  std::string text;
  EXPECT_EQ(append_utf16(text, bytes.substr(0, 5), Encoding::kUtf16Little), 2U);
  EXPECT_EQ(append_utf16(text, bytes.substr(2), Encoding::kUtf16Little), 4U);
  EXPECT_EQ(text, "A😀");
}

TEST(JsonWriter, WritesAnyBytesAsValidJson) {
  std::string bytes;
  for (int c = 0; c < 256; ++c) bytes += static_cast<char>(c);
  const std::string document = JsonWriter(JsonWriter::Layout::kOneLine).strings({bytes}).finish();
  EXPECT_EQ(printable(document.substr(0, document.size() - 1)) + "\n", document);
  EXPECT_THAT(texts(parse_json(document).value()), ElementsAre(repair_utf8(bytes)));
}

}  // namespace
}  // namespace backstay
