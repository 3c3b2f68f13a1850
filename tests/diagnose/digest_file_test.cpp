#include "diagnose/digest_file.h"

#include "diagnose/digest_records.h"
#include "formats/zstd_frames.h"
#include "support/logs.h"

namespace backstay {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

// Made by the first release of the format. It must never be made again.
const std::string kSample = "tests/data/digests/format-1.digest";
constexpr std::size_t kHeaderBytes = 18;

class DigestFile : public testing::Test {
 protected:
  Result<void> decode(std::string_view bytes) {
    files.clear();
    MemoryStream rest(bytes.substr(1));
    return decode_digests(bytes.substr(0, 1), rest, glyphs, files);
  }

  std::string with_records(std::string_view records) const {
    std::string bytes = sample.substr(0, kHeaderBytes);
    FrameWriter writer(bytes);
    writer.write(records);
    writer.finish();
    return bytes;
  }

  std::string records_of_sample() const {
    MemoryStream nothing("");
    FrameReader reader(std::string_view(sample).substr(kHeaderBytes), nothing);
    std::string records;
    while (reader.unpack(records).value()) continue;
    return records;
  }

  const std::string sample = read_file(kSample).value();
  const Catalog catalog = Catalog::load().value();
  GlyphPool glyphs{catalog};
  std::vector<FileSources> files;
};

TEST_F(DigestFile, TheStoredSampleStillOpens) {
  const Json diagnosis = backstay({"diagnose", kSample, "--json"}).json();
  std::map<std::string, std::string> hosts;
  for (const Json& incident : diagnosis["incidents"].items)
    hosts[incident["category"].text] = incident["host"].text;
  EXPECT_EQ(hosts["gpu-off-bus"], "kestrel-07");
  EXPECT_EQ(hosts["gpu-oom"], "godwit-02");
  EXPECT_THAT(backstay({"diagnose", kSample, "--all"}).out, HasSubstr("GPU has fallen off the bus"));
}

TEST_F(DigestFile, EachFieldKeepsItsNumber) {
  ASSERT_TRUE(decode(sample));
  const auto file =
      std::ranges::find_if(files, [](const auto& f) { return f.path.ends_with("kestrel-07.log"); });
  ASSERT_NE(file, files.end());
  const auto& bursts = file->sources.at(0).bursts;
  const auto xid = std::ranges::find(bursts, "Xid 79", &Burst::code);
  ASSERT_NE(xid, bursts.end());
  EXPECT_EQ(xid->glyph, catalog.find("gpu.off_bus"));
  EXPECT_THAT(xid->text, HasSubstr(xid->component));
  EXPECT_EQ(xid->count, 2U);
  EXPECT_EQ(file->sources[0].origin.name, "kestrel-07.log");
}

TEST_F(DigestFile, NothingComesOfATruncatedOne) {
  for (std::size_t size = 1; size < sample.size(); size += size < 40 || sample.size() - size < 40 ? 1 : 37) {
    const auto read = decode(sample.substr(0, size));
    ASSERT_FALSE(read) << size;
    EXPECT_THAT(read.error().message, HasSubstr("truncated or damaged"));
    EXPECT_THAT(files, IsEmpty());
  }
}

TEST_F(DigestFile, AFlippedBitNeverChangesTheContent) {
  ASSERT_TRUE(decode(sample));
  const std::string sound = encode_digest(files);
  for (std::size_t at = 0; at < sample.size(); at += at < 40 ? 1 : 13) {
    std::string bytes = sample;
    bytes[at] = static_cast<char>(bytes[at] ^ (1 << at % 8));
    const bool read = decode(bytes).has_value();
    EXPECT_TRUE(read ? encode_digest(files) == sound : files.empty()) << at;
  }
}

TEST_F(DigestFile, ANewerFormatIsNamed) {
  std::string bytes = sample;
  bytes[kHeaderBytes - 1] = 2;
  const Scratch scratch;
  const Outcome outcome = backstay({"diagnose", scratch.write("new.digest", bytes)});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("a digest of format 2"));
}

TEST_F(DigestFile, FieldsAndRecordsOfALaterReleaseArePassedOver) {
  // A record of kind 20; a file with a path, a number in field 50 and bytes in field 51.
  ASSERT_TRUE(decode(with_records("\x29\x02hi\x05\x08\x03\x01p\x64\x07\x67\x01x")));
  ASSERT_EQ(files.size(), 1U);
  EXPECT_EQ(files[0].path, "p");
}

TEST_F(DigestFile, OneThatWouldFillMemoryIsRefused) {
  // A source with a million empty bursts, of two bytes each.
  std::string records("\x05\x00\x07\x80\x80\x80\x01", 7);
  for (int i = 0; i < 1 << 20; ++i) records.append("\x1b\x00", 2);
  EXPECT_THAT(decode(with_records(records)).error().message, HasSubstr("times its size"));
}

TEST_F(DigestFile, NoContentWithASoundChecksumBreaksTheAnalysis) {
  const Scratch scratch;
  const std::string records = records_of_sample();
  std::mt19937 random(1);
  for (int i = 0; i < 200; ++i) {
    std::string changed = records;
    changed[random() % changed.size()] = static_cast<char>(random());
    scratch.write(fmt::format("{}/{}", i % 10, i), with_records(changed));
  }
  for (int folder = 0; folder < 10; ++folder)
    EXPECT_EQ(backstay({"diagnose", scratch.path(std::to_string(folder))}).status, 0);
}

}  // namespace
}  // namespace backstay
