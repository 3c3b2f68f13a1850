#include "checkpoint/foreign.h"

#include <filesystem>

#include "checkpoint/made_run.h"

namespace backstay::ckpt {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

const std::string kNew = "tests/data/checkpoints/foreign/torch-2.16/";
const std::string kOld = "tests/data/checkpoints/foreign/torch-2.6/";
const std::string kSafetensors =
    "\x38\0\0\0\0\0\0\0"s
    R"({"w":{"dtype":"U8","shape":[4],"data_offsets":[0,4]}}   abcd)";
const std::string kFloats = "\0\0\xa0\x41\0\0\xa8\x41"s;  // 20 and 21, in model.weight

class ForeignCheckpoint : public testing::Test {
 protected:
  // "sound", or each flaw after its kind.
  std::string verdict(const std::string& path, Depth depth = Depth::kEveryByte) {
    std::string text;
    for (const Flaw& flaw :
         verify_foreign(disk_, find_checkpoints(disk_, path).value().foreign.at(0), depth)) {
      text += (flaw.is_damage ? "damage: " : "doubt: ") + flaw.message + "\n";
    }
    return text.empty() ? "sound" : text;
  }

  std::string copy_of(const std::string& name) {
    std::filesystem::remove_all(scratch_.path(name));
    std::filesystem::copy(kNew + name, scratch_.path(name));
    return scratch_.path(name);
  }

  static void flip_in(const std::string& path, const std::string& bytes) {
    flip_bit(path, static_cast<std::streamoff>(read_file(path).value().find(bytes)));
  }

  LocalDisk disk_;
  Scratch scratch_;
};

TEST_F(ForeignCheckpoint, IsSoundAsPyTorchWroteIt) {
  for (const std::string& path : {kNew + "plain.pt", kNew + "deflated.pt", kNew + "dcp", kNew + "threads",
                                  kNew + "per-rank", kOld + "plain.pt", kOld + "dcp"}) {
    EXPECT_EQ(verdict(path), "sound");
  }
}

TEST_F(ForeignCheckpoint, WithoutChecksumsIsCompleteButCannotBeJudged) {
  for (const std::string& path :
       {kNew + "legacy.pt", kNew + "no-crc.pt", kOld + "no-crc.pt", kNew + "safetensors",
        kNew + "transformed", scratch_.write("m.safetensors", kSafetensors)}) {
    EXPECT_THAT(verdict(path), AllOf(HasSubstr("checksum"), testing::Not(HasSubstr("damage"))));
    EXPECT_EQ(verdict(path, Depth::kTrailers), "sound");
  }
}

TEST_F(ForeignCheckpoint, NamesTheTensorThatIsHit) {
  const std::string file = copy_of("plain.pt");
  const std::string folder = copy_of("dcp");
  flip_in(file, kFloats);
  flip_in(folder + "/__1_0.distcp", kFloats);
  EXPECT_EQ(verdict(file), "damage: " + file + ": tensor model.weight does not match its CRC-32\n");
  EXPECT_THAT(verdict(folder), EndsWith("__1_0.distcp: tensor model.weight does not match its CRC-32\n"));
  std::filesystem::remove(folder + "/.metadata");
  EXPECT_THAT(verdict(folder),
              AllOf(HasSubstr(".metadata: missing"), HasSubstr("__1_0.distcp: the archive at byte")));
}

TEST_F(ForeignCheckpoint, NoticesAFlipInADeflatedMemberOrInAName) {
  const std::string deflated = copy_of("deflated.pt");
  flip_bit(deflated, 100);
  EXPECT_THAT(verdict(deflated), HasSubstr("data.pkl does not match"));
  const std::string plain = copy_of("plain.pt");
  flip_in(plain, "data/1");
  EXPECT_THAT(verdict(plain), HasSubstr("the header of its member plain/data/1 is damaged"));
  const std::string folder = copy_of("dcp");
  flip_in(folder + "/.metadata", "__1_0.distcp");
  EXPECT_THAT(verdict(folder), StartsWith("damage"));
}

TEST_F(ForeignCheckpoint, NoticesAFileThatIsCutShort) {
  for (const auto& [name, bytes] : {std::pair{"a.pt", read_file(kNew + "plain.pt").value()},
                                    {"b.pt", read_file(kNew + "legacy.pt").value()},
                                    {"c.safetensors", kSafetensors}}) {
    for (const std::size_t size : {std::size_t{0}, std::size_t{16}, bytes.size() / 2, bytes.size() - 1}) {
      EXPECT_THAT(verdict(scratch_.write(name, bytes.substr(0, size)), Depth::kTrailers),
                  StartsWith("damage"))
          << size;
    }
  }
}

TEST_F(ForeignCheckpoint, HoldsEachShardAgainstTheMetadata) {
  for (const std::string name : {"dcp", "per-rank", "safetensors", "transformed"}) {
    const std::string shard = copy_of(name) + "/__1_0.distcp";
    const std::uint64_t size = std::filesystem::file_size(shard);
    for (const std::uint64_t other : {size + 1, size - 1, std::uint64_t{0}}) {
      std::filesystem::resize_file(shard, other);
      EXPECT_THAT(verdict(scratch_.path(name), Depth::kTrailers), StartsWith("damage: " + shard));
    }
    std::filesystem::remove(shard);
    EXPECT_THAT(verdict(scratch_.path(name), Depth::kTrailers), HasSubstr("__1_0.distcp: missing"));
  }
  std::filesystem::remove(copy_of("per-rank") + "/__1.metadata");
  EXPECT_THAT(verdict(scratch_.path("per-rank")), HasSubstr("__1.metadata: missing"));
}

TEST_F(ForeignCheckpoint, DoubtsMetadataWhoseShardsDoNotFillATensor) {
  const std::string path = copy_of("dcp") + "/.metadata";
  flip_bit(path, static_cast<std::streamoff>(read_file(path).value().find("K\3K\4") + 1));
  EXPECT_THAT(verdict(scratch_.path("dcp")), HasSubstr("the shards of tensor model.weight do not add up"));
}

TEST_F(ForeignCheckpoint, DoubtsNamesThatPyTorchDoesNotWrite) {
  for (const char* name :
       {"distributed", "TensorProperties", "float32", "strided", "chunks", "fqn", "PosixPath"}) {
    const std::string folder = copy_of("dcp");
    flip_in(folder + "/.metadata", name);
    EXPECT_THAT(verdict(folder), AllOf(StartsWith("doubt"), testing::Not(HasSubstr("damage:")))) << name;
    flip_in(folder + "/__1_0.distcp", kFloats);
    EXPECT_THAT(verdict(folder), HasSubstr("does not match its CRC-32")) << name;
  }
}

TEST_F(ForeignCheckpoint, RunsNothingFromTheMetadata) {
  const std::string folder = copy_of("dcp");
  scratch_.write("dcp/.metadata",
                 "\x80\x02"
                 "cbuiltins\nexit\n)R.");
  EXPECT_THAT(verdict(folder), HasSubstr("it describes no tensors"));
}

TEST_F(ForeignCheckpoint, IsFoundByNameOrContentButNotInsideOurs) {
  MadeRun run;
  const Scratch& top = run.scratch();
  const std::string plain = read_file(kNew + "plain.pt").value();
  for (const char* name : {"ckpt/stray.pt", "a/optimizer.bin", "a/model.pt.tmp"}) top.write(name, plain);
  top.write("a/tokens.bin", "1234");
  std::filesystem::copy(kNew + "dcp", top.path("a/step-7"));
  std::filesystem::create_directory_symlink("step-7", top.path("a/latest"));
  const Found found = find_checkpoints(disk_, top.path("a") + "/..").value();
  EXPECT_THAT(found.ours, ElementsAre(EndsWith("/ckpt")));
  ASSERT_EQ(found.foreign.size(), 2);
  EXPECT_THAT(found.foreign[0].files.back().path, EndsWith("step-7/.metadata"));
  EXPECT_THAT(found.foreign[1].path, EndsWith("optimizer.bin"));
}

}  // namespace
}  // namespace backstay::ckpt
