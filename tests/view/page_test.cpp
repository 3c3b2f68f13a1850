#include "view/page.h"

#include "base/text.h"
#include "support/support.h"
#include "view/progress.h"

namespace backstay {
namespace {

using namespace testing;

TEST(Page, WrapsFieldsAndCutsQuotesToTheTerminal) {
  Page page({.columns = 40});
  page.field("Next", "one two three four five six seven eight nine");
  page.quote("ü" + std::string(60, 'x'));
  EXPECT_EQ(page.text(),
            "  Next       one two three four five six\n             seven eight nine\n               ü" +
                std::string(21, 'x') + "...\n");
}

TEST(Page, UsesColourOnlyWhereTheTerminalHasIt) {
  for (const bool colour : {false, true}) {
    Page page({.colour = colour});
    page.paragraph("fault", Style::kAlarm);
    EXPECT_EQ(contains(page.text(), "\x1b["), colour);
  }
}

TEST(ProgressLine, ShowsNothingOnAShortRunAndCleansUpAfterALongOne) {
  std::string shown;
  std::chrono::steady_clock::time_point now;
  ProgressLine line([&](std::string_view text) { shown += text; }, [&] { return now; });
  line.update([] { return "early"; });
  line.clear();
  EXPECT_EQ(shown, "");
  now += std::chrono::seconds(1);
  line.update([] { return "late"; });
  line.update([] { return "too soon"; });
  line.clear();
  EXPECT_EQ(shown, "\r\x1b[Klate\r\x1b[K");
}

}  // namespace
}  // namespace backstay
