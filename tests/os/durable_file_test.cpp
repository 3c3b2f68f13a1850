#include "os/durable_file.h"

#include <filesystem>

#include "support/support.h"

namespace backstay {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(DurableFile, KeepsTheOldContentUntilCommitted) {
  const Scratch scratch;
  const auto path = scratch.write("file", "old");
  ASSERT_TRUE(DurableFile::create(path)->write("dropped"));
  EXPECT_EQ(read_file(path).value(), "old");
  ASSERT_TRUE(write_durably(path, "new"));
  EXPECT_EQ(read_file(path).value(), "new");
  EXPECT_THAT(list_files(scratch.path())->paths, ElementsAre(path));
}

TEST(DurableFile, LetsTheFirstOfTwoNewFilesWin) {
  const Scratch scratch;
  const auto path = scratch.path("state/key");
  auto first = DurableFile::create(path, Readers::kOwnerOnly).value();
  auto second = DurableFile::create(path).value();
  ASSERT_TRUE(first.write("first") && second.write("second"));
  ASSERT_TRUE(first.commit_if_new() && second.commit_if_new());
  EXPECT_EQ(read_file(path).value(), "first");
  EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms(0600));
  EXPECT_THAT(list_files(scratch.path())->paths, ElementsAre(path));
}

TEST(DurableFile, NamesThePathThatItCannotWrite) {
  const Scratch scratch;
  const auto path = scratch.write("file", "") + "/below";
  EXPECT_THAT(write_durably(path, "text").error().message, HasSubstr(path + ": cannot write"));
}

}  // namespace
}  // namespace backstay
