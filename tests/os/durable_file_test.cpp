#include "os/durable_file.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <thread>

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

// From now on the calling thread gets the answer that FAT gives.
bool lose_hard_links() {
#ifdef SYS_link
  constexpr unsigned kLink = SYS_link;
#else
  constexpr unsigned kLink = SYS_linkat;
#endif
  std::array<sock_filter, 5> rules{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                    {BPF_JMP | BPF_JEQ | BPF_K, 1, 0, kLink},
                                    {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, SYS_linkat},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | EPERM},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  const sock_fprog filter{rules.size(), rules.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

TEST(DurableFile, MakesANewFileWhereThereAreNoHardLinks) {
  const Scratch scratch;
  auto file = DurableFile::create(scratch.path("file")).value();
  ASSERT_TRUE(file.write("new"));
  bool is_without_links = false;
  std::thread([&] {
    is_without_links = lose_hard_links();
    EXPECT_TRUE(file.commit_if_new());
  }).join();
  if (!is_without_links) GTEST_SKIP() << "this kernel has no seccomp filters";
  EXPECT_EQ(read_file(scratch.path("file")).value_or(""), "new");
}

TEST(DurableFile, NamesThePathThatItCannotWrite) {
  const Scratch scratch;
  const auto path = scratch.write("file", "") + "/below";
  EXPECT_THAT(write_durably(path, "text").error().message, HasSubstr(path + ": cannot write"));
}

}  // namespace
}  // namespace backstay
