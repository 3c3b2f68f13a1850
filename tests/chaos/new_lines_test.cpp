#include "chaos/new_lines.h"

#include <semaphore>

#include "support/support.h"

namespace backstay::chaos {
namespace {

class StalledLog final : public LiveLog {
 public:
  Result<std::optional<std::string_view>> next() override {
    if (std::exchange(has_answered_, true)) return std::nullopt;
    mount.acquire();
    return "at last";
  }
  const LogPosition& position() const override { return position_; }

  std::binary_semaphore mount{0};

 private:
  LogPosition position_;
  bool has_answered_ = false;
};

TEST(NewLines, GivesUpOnAMountThatHangsAndLosesNoLine) {
  const Scratch scratch;
  const auto log = std::make_shared<StalledLog>();
  const NewLines lines(scratch.write("log", ""), log, std::chrono::milliseconds(1));
  std::vector<std::string> seen;
  const auto take = [&](std::string_view line) { seen.emplace_back(line); };
  EXPECT_THAT(lines.read(take).error().message, testing::HasSubstr("does not answer"));
  log->mount.release();
  while (!lines.read(take)) continue;
  EXPECT_THAT(seen, testing::ElementsAre("at last"));
}

TEST(NewLines, ReadsALongFileWholeAndOnce) {
  const Scratch scratch;
  const NewLines lines(scratch.write("log", std::string(100'000, '\n')), std::chrono::minutes(1));
  std::size_t count = 0;
  for (int look = 0; look < 2; ++look) ASSERT_TRUE(lines.read([&](std::string_view) { ++count; }));
  EXPECT_EQ(count, 100'000);
}

}  // namespace
}  // namespace backstay::chaos
