#include "diagnose/folder.h"

#include "support/logs.h"

namespace backstay {
namespace {

using namespace testing;

class Folding : public Test {
 protected:
  Source fold(int lines, Duration gap, const std::function<std::string(int)>& message_at) {
    Folder folder(bench_, {}, {.clock = Clock::kExact});
    for (int i = 0; i < lines; ++i) {
      const std::string message = message_at(i);
      folder.add(
          {.line = {message, i + 1U}, .message = message, .time = Time(i * gap), .clock = Clock::kExact});
    }
    return folder.finish();
  }

  std::string word() {
    std::string text(7, 'a');
    for (char& c : text) c = static_cast<char>('g' + random_() % 20);
    return text;
  }

  static std::string xid(int code, int pid = 1) {
    return fmt::format("NVRM: Xid (PCI:0000:4c:00): {}, pid={}, name=a, text", code, pid);
  }

 private:
  Catalog catalog_ = Catalog::load().value();
  Workbench bench_{catalog_};
  std::mt19937 random_{1};
};

TEST_F(Folding, TellsApartXidsOfOneShapeAndProcesses) {
  const Source source = fold(9, 1s, [](int i) { return i % 3 == 0 ? xid(79) : xid(13, i % 3); });
  ASSERT_THAT(source.bursts, SizeIs(3));
  EXPECT_EQ(source.bursts[0].glyph->name, "gpu.off_bus");
  EXPECT_EQ(source.bursts[2].job.pid, 2U);
  EXPECT_EQ(source.bursts[2].count, 3U);
  EXPECT_EQ(source.bursts[2].last - source.bursts[2].first, 6s);
}

TEST_F(Folding, BoundsBurstsButKeepsTheCountAndTheEnds) {
  const Source source = fold(500, 1h, [](int) { return xid(48); });
  std::uint64_t count = 0;
  for (const Burst& burst : source.bursts) count += burst.count;
  EXPECT_THAT(source.bursts, SizeIs(Le(48U)));
  EXPECT_EQ(count, 500U);
  EXPECT_EQ(source.bursts.front().first, Time(0h));
  EXPECT_EQ(source.bursts.back().first, Time(499h));
}

TEST_F(Folding, RandomWordsDoNotGrowMemoryOrHideARareLine) {
  const Source source = fold(6000, 2min, [&](int i) {
    if (i == 3000) return std::string("pod sync failed for good");
    return i % 2 == 0 ? fmt::format("pod sync {} for {}", word(), word())
                      : word() + " has joined the cluster";
  });
  EXPECT_THAT(source.unknown, SizeIs(Lt(20U)));
  const auto rare = std::ranges::find(source.unknown, "pod sync failed for good",
                                      [&](const auto& line) { return source.shape_of(line); });
  ASSERT_NE(rare, source.unknown.end());
  EXPECT_THAT(rare->sightings, ElementsAre(AllOf(Field(&Sighting::line, 3001U),
                                                 Field(&Sighting::text, "pod sync failed for good"))));
}

TEST_F(Folding, ATemplateDoesNotSwallowALineThatARuleKnows) {
  const Source source = fold(50, 2min, [&](int i) {
    return fmt::format("NVRM: GPU 0000:4c:00.0: GPU has {} off the bus.", i == 49 ? "fallen" : word());
  });
  EXPECT_THAT(source.bursts, SizeIs(1));
}

}  // namespace
}  // namespace backstay
