#include "formats/archive_writer.h"

#include "formats/archive.h"
#include "support/archives.h"
#include "support/support.h"

namespace backstay {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

constexpr Time kNoon{std::chrono::seconds(1'772'539'200)};

void unpack(const std::string& bytes, Members& members) {
  MemoryStream nothing("");
  const auto read = for_each_member(bytes, nothing, [&](const ArchiveMember& member) {
    const auto content = read_all(member.content, 1 << 20).value();
    if (member.name.empty()) return unpack(content, members);
    EXPECT_EQ(member.modified, kNoon);
    members.emplace_back(member.name, content);
  });
  EXPECT_TRUE(read);
}

TEST(ArchiveWriter, WritesWhatCanBeReadBack) {
  const Scratch scratch;
  const std::string long_name = std::string(150, 'n') + "/s\xC3\xA9l.txt";
  const std::string large(200'000, 'x');
  for (const char* name : {"a.tar", "a.tar.gz", "a.tar.zst"}) {
    auto writer = ArchiveWriter::create(scratch.path(name)).value();
    ASSERT_TRUE(writer.add("n1/syslog", large, kNoon));
    ASSERT_TRUE(writer.add(long_name, "", kNoon));
    ASSERT_TRUE(writer.finish());
    Members members;
    unpack(read_file(scratch.path(name)).value(), members);
    EXPECT_THAT(members, ElementsAre(Pair("n1/syslog", large), Pair(long_name, ""))) << name;
  }
}

TEST(ArchiveWriter, LeavesNothingUnlessFinished) {
  const Scratch scratch;
  ASSERT_TRUE(ArchiveWriter::create(scratch.path("a.tgz"))->add("syslog", "text", kNoon));
  EXPECT_THAT(list_files(scratch.path())->paths, IsEmpty());
}

TEST(ArchiveWriter, RefusesNamesThatLeaveTheFolder) {
  const Scratch scratch;
  auto writer = ArchiveWriter::create(scratch.path("a.tar")).value();
  for (const char* name : {"", "/a", "../a", "a/../../b", "a/.."}) EXPECT_FALSE(writer.add(name, "", kNoon));
  EXPECT_TRUE(writer.add("a..b/..c", "", kNoon));
}

TEST(ArchiveWriter, NamesTheEndingsThatItKnows) {
  const Scratch scratch;
  EXPECT_THAT(ArchiveWriter::create(scratch.path("a.rar")).error().message, HasSubstr(".tar.zst"));
}

}  // namespace
}  // namespace backstay
