#include "base/shape.h"

#include <random>

#include "base/text.h"
#include "support/support.h"

namespace backstay {
namespace {

std::string obvious_shape(std::string_view message) {
  std::string shape;
  std::string token;
  for (const char c : std::string(message.substr(0, kMaxShapeBytes)) + ' ') {
    if (is_token_separator(c)) {
      shape += (has_digit(token) ? std::string(1, kMask) : token) + c;
      token.clear();
    } else {
      token += c;
    }
  }
  shape.pop_back();
  return shape;
}

TEST(Shape, MasksTokensThatHoldADigit) {
  EXPECT_EQ(shape_of("NVRM: Xid (PCI:0000:9b:00): 79, pid=41, name=a.out"),
            "NVRM: Xid (*): *, pid=*, name=a.out");
}

TEST(Shape, AgreesWithTheObviousVersionOnRandomBytes) {
  std::mt19937 random(1);
  Shaper shaper;
  for (int trial = 0; trial < 3000; ++trial) {
    // Rare digits and separators make tokens that span several blocks.
    const auto rarity = 2 + random() % 150;
    std::string message(random() % (trial % 20 == 0 ? 1200 : 200), 'a');
    for (char& c : message) {
      if (random() % rarity == 0) c = random() % 2 == 0 ? "7 "[random() % 2] : static_cast<char>(random());
    }
    ASSERT_EQ(shaper.shape(message), obvious_shape(message)) << message;
  }
}

}  // namespace
}  // namespace backstay
