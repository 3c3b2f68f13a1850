#include "checkpoint/checksum.h"
#include "checkpoint/reading.h"
#include "checkpoint/staging.h"
#include "os/local_disk.h"
#include "support/checkpoints.h"
#include "support/forgetful_disk.h"
#include "support/support.h"

namespace backstay::ckpt {
namespace {

using testing::HasSubstr;

TEST(CheckpointChecksum, IsXxh3) {
  EXPECT_EQ(to_hex(checksum("")), "2d06800538d394c2");
  EXPECT_EQ(to_hex(checksum("abc")), "78af5f94892f3950");
}

class CheckpointDamage : public testing::Test {
 protected:
  void SetUp() override {
    claim_next(disk_, "/ckpt");
    for (const std::uint64_t step : {1, 2}) ASSERT_TRUE(save_all_ranks(disk_, "/ckpt", {1, step}, 2));
  }

  // Of all flaws.
  std::string messages() {
    std::string all;
    for (const Flaw& flaw : verify_checkpoint(disk_, folder_, {{1, 2}}, Depth::kEveryByte)) {
      all += flaw.is_damage ? flaw.message : "";
    }
    return all;
  }

  ForgetfulDisk disk_;
  std::string folder_ = "/ckpt/gen-000001/step-000000002";
  std::string part_ = folder_ + "/rank-00001.part";
};

TEST_F(CheckpointDamage, AFlipInAnyByteOfAnyFileIsFoundAndTheFileNamed) {
  ASSERT_EQ(messages(), "");
  for (const std::string& path : {part_, folder_ + "/manifest.json"}) {
    std::string& bytes = disk_.content(path);
    // All of the manifest and of the part's end; the padding before that is all alike.
    for (std::size_t at = 0; at < bytes.size(); at += at + 300 < bytes.size() ? 37 : 1) {
      bytes[at] = static_cast<char>(bytes[at] ^ (1 << at % 8));
      ASSERT_THAT(messages(), HasSubstr(path)) << at;
      bytes[at] = static_cast<char>(bytes[at] ^ (1 << at % 8));
    }
  }
}

TEST_F(CheckpointDamage, AnyOtherLengthIsFound) {
  for (const std::string& path : disk_.files(folder_)) {
    const std::string whole = disk_.content(path);
    for (const std::size_t size :
         {std::size_t{0}, std::size_t{63}, whole.size() / 2, whole.size() - 1, whole.size() + 1}) {
      disk_.content(path).resize(size, '\n');
      EXPECT_THAT(messages(), HasSubstr(path)) << size;
      disk_.content(path) = whole;
    }
  }
}

TEST_F(CheckpointDamage, AFileFromAnotherStepRankOrRunIsFound) {
  disk_.content(part_) = disk_.content("/ckpt/gen-000001/step-000000001/rank-00001.part");
  EXPECT_THAT(messages(), HasSubstr("belongs to gen-000001/step-000000001"));
  disk_.content(part_) = disk_.content(folder_ + "/rank-00000.part");
  EXPECT_THAT(messages(), HasSubstr("as rank 0 of 2"));
  disk_.content(part_) = part_bytes({{1, 2}, 1, 2}, 101);
  EXPECT_THAT(messages(), HasSubstr("another run"));
  ASSERT_TRUE(disk_.remove(part_));
  EXPECT_EQ(messages(), part_ + ": missing");
  disk_.content(folder_ + "/manifest.json") = disk_.content("/ckpt/gen-000001/step-000000001/manifest.json");
  EXPECT_THAT(messages(), HasSubstr("manifest.json: it belongs to"));
}

TEST_F(CheckpointDamage, AFileThatCannotBeReadIsNotCalledDamaged) {
  disk_.fail_at_call(1, true);
  const auto flaws = verify_checkpoint(disk_, folder_, std::nullopt, Depth::kEveryByte);
  ASSERT_EQ(flaws.size(), 2);
  EXPECT_FALSE(flaws.front().is_damage);
}

// Lays pieces of all sizes out in several calls, and gives the data that the part should hold.
std::string stage_random_pieces(Staging& staging, std::mt19937& random, const std::string& source) {
  std::string expected;
  staging.begin();
  EXPECT_TRUE(staging.reserve(64 * source.size()));
  std::vector<std::vector<Piece>> calls(3);
  for (std::vector<Piece>& pieces : calls) {
    for (auto count = random() % 6; count > 0; --count) {
      expected.resize(expected.size() + random() % 100);
      const std::string_view bytes =
          std::string_view(source).substr(random() % 99, random() % (source.size() >> random() % 4 * 5));
      const bool in_place = random() % 3 == 0;
      if (in_place) bytes.copy(&staging.memory().bytes()[expected.size()], bytes.size());
      pieces.push_back({in_place ? nullptr : bytes.data(), expected.size(), bytes.size()});
      expected += bytes;
    }
  }
  // As from a GPU, a later call's pieces are in place before an earlier one's are summed.
  for (unsigned call = 0; call < calls.size(); ++call) EXPECT_TRUE(staging.add(calls[call], 1 + call));
  expected.resize(round_up(expected.size(), kDiskAlignment));
  return expected;
}

TEST(CheckpointStaging, AnyPiecesComeBackFromARealDiskInAnyRanges) {
  std::mt19937 random(3);
  const std::string source = data_of({}, 3 << 20);
  const Scratch scratch;
  LocalDisk disk;
  Staging staging(SharedMemory::create().value());
  for (int round = 0; round < 24; ++round) {
    const std::string expected = stage_random_pieces(staging, random, source);
    const std::string_view bytes = staging.finish({}, "{}").value();
    ASSERT_TRUE(bytes.starts_with(expected)) << round;
    ASSERT_TRUE(put_file(disk, scratch.path("part"), bytes));
    const Part part = open_part(disk, scratch.path("part"), {}).value();
    EXPECT_EQ(part.index, "{}");
    std::vector<std::string> targets(8);
    std::vector<Wanted> wanted;
    for (std::string& target : targets) {
      const std::uint64_t offset = random() % (expected.size() + 1);
      target.resize(random() % (expected.size() - offset + 1));
      wanted.push_back({&part, offset, target.size(), target.data()});
    }
    ASSERT_TRUE(PartReader(disk).read(wanted));
    for (std::size_t i = 0; i < targets.size(); ++i) {
      EXPECT_TRUE(targets[i] == expected.substr(wanted[i].offset, wanted[i].size)) << round;
    }
  }
}

class CheckpointReading : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(put_file(disk_, "/part", bytes_));
    part_ = open_part(disk_, "/part", {}).value();
  }

  Checked<void> read() {
    const Wanted all{&part_, 0, target_.size(), target_.data()};
    return reader_.read({&all, 1});
  }

  ForgetfulDisk disk_;
  std::string target_ = std::string(2 * kBlockBytes, '?');
  std::string bytes_ = part_bytes({}, target_.size());
  Part part_;
  PartReader reader_{disk_};
};

TEST_F(CheckpointReading, NoByteOfADamagedBlockReachesItsTarget) {
  disk_.content("/part")[2 * kBlockBytes - 1] ^= 1;
  EXPECT_THAT(read().error().message, HasSubstr("bytes 262,144 to 524,287"));
  EXPECT_EQ(target_.find_first_not_of('?', kBlockBytes), std::string::npos);
}

TEST_F(CheckpointReading, MemoryIsVerifiedTooAndTheDiskMakesUpForIt) {
  reader_.offer_memory(part_.summary.checksum, bytes_);
  ASSERT_TRUE(read());
  EXPECT_EQ(reader_.bytes_from_memory(), target_.size());
  bytes_[5] ^= 1;
  ASSERT_TRUE(read());
  EXPECT_EQ(reader_.bytes_from_memory(), target_.size());
  EXPECT_TRUE(target_ == data_of({}, target_.size()));
}

TEST_F(CheckpointReading, AReadThatWasGivenUpWritesNothingWhenItResumes) {
  disk_.before_call = [&](std::string_view, const std::string&) { reader_.abandon(); };
  EXPECT_FALSE(read());
  EXPECT_EQ(target_.find_first_not_of('?'), std::string::npos);
}

}  // namespace
}  // namespace backstay::ckpt
