#include <cstdlib>

#include "base/text.h"
#include "support/archives.h"
#include "support/logs.h"

#ifndef __has_feature
#define __has_feature(feature) 0  // before g++ 14
#endif

namespace backstay {
namespace {

using testing::HasSubstr;

constexpr std::size_t kMegabyte = 1 << 20;
constexpr std::string_view kFault =
    "2026-03-03T10:00:00Z n1 kernel: NVRM: Xid (PCI:0000:9b:00): 79, pid=1, GPU has fallen off the bus.\n";

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  all.reserve(text.size() * times);
  for (std::size_t i = 0; i < times; ++i) all += text;
  return all;
}

std::string compressed(const std::string& text, int filter = ARCHIVE_FILTER_GZIP) {
  return packed({{"", text}}, ARCHIVE_FORMAT_RAW, filter);
}

// Runs the real program in 1 GB of address space, on a bad input beside a good one.
class UnderAMemoryCap : public testing::Test {
 protected:
  void SetUp() override {
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
    GTEST_SKIP() << "the sanitizers need terabytes of address space";
#endif
  }

  Outcome diagnose(std::string_view option, const std::string& bad) const {
    const auto command = fmt::format(
        "cd '{}' && ulimit -v 1048576 && '{}/backstay' diagnose --json --threads 1 {} bad good >out 2>err",
        scratch_.path(), own_programs_folder(), option);
    scratch_.write("good", kFault);
    scratch_.write("bad", bad);
    const int status = std::system(command.c_str());  // NOLINT(cert-env33-c)
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_file(scratch_.path("out")).value(),
            read_file(scratch_.path("err")).value()};
  }

  // The good log must still be diagnosed.
  std::string warnings_of(const std::string& bad) const {
    const Json diagnosis = diagnose("", bad).json();
    EXPECT_EQ(only_incident(diagnosis)["host"].text, "n1");
    return join(texts(diagnosis["warnings"]), "\n");
  }

 private:
  Scratch scratch_;
};

TEST_F(UnderAMemoryCap, ALongLineIsSkippedAndTheNextIsRead) {
  const auto line = repeated(compressed(std::string(kMegabyte, 'a')), 70);
  const Json diagnosis = diagnose("", line + compressed("\n2026-03-03T10:00:00Z n2 kernel: hello\n")).json();
  EXPECT_THAT(texts(diagnosis["warnings"]),
              testing::ElementsAre("bad: line 1 is longer than 64 MB; it was skipped"));
  EXPECT_EQ(diagnosis["hosts"].text, "2");
}

TEST_F(UnderAMemoryCap, BombsAreRefused) {
  const std::string text(kMegabyte, 'a');
  for (const int filter : {ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_ZSTD, ARCHIVE_FILTER_XZ})
    EXPECT_THAT(warnings_of(repeated(compressed(text, filter), 1000)),
                HasSubstr("unpacks to over 500 times its size"));
}

TEST_F(UnderAMemoryCap, BombsOfShortLinesOrEmptyMembersAreRefusedEarly) {
  EXPECT_THAT(warnings_of(repeated(compressed(std::string(kMegabyte, '\n'), ARCHIVE_FILTER_ZSTD), 1000)),
              HasSubstr("over 10 lines a byte"));
  const auto header = packed({{"empty", ""}}, ARCHIVE_FORMAT_TAR_USTAR, ARCHIVE_FILTER_NONE).substr(0, 512);
  EXPECT_THAT(warnings_of(repeated(compressed(repeated(header, 1000)), 2000)),
              HasSubstr("very many members"));
}

// No member is large, and none is read to its end.
TEST_F(UnderAMemoryCap, NestedArchivesShareOneLimit) {
  std::string zip(kMegabyte, '\x01');
  for (int layer = 0; layer < 5; ++layer)
    zip = packed(Members(16, {"a", zip}), ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE);
  EXPECT_THAT(warnings_of(zip), HasSubstr("unpacks to over 500 times its size"));
}

TEST_F(UnderAMemoryCap, DeepArchivesAreRefused) {
  std::string bytes = "text\n";
  for (int layer = 0; layer < 9; ++layer) bytes = compressed(bytes, ARCHIVE_FILTER_ZSTD);
  EXPECT_THAT(warnings_of(bytes), HasSubstr("packed more than 8 deep"));
}

TEST_F(UnderAMemoryCap, JsonThatIsTooDeepOrTooLargeIsRefused) {
  EXPECT_THAT(warnings_of("{\"Members\":" + repeated("[", 100'000)), HasSubstr("nested more than 100 deep"));
  EXPECT_THAT(warnings_of("{\"Members\":[" + repeated("0,", 4'100'000) + "0]}"),
              HasSubstr("more than 4,000,000 values"));
}

TEST_F(UnderAMemoryCap, AFileOfEndlessHostsIsLeftOut) {
  std::string lines;
  for (int host = 0; host < 450'000; ++host)
    lines += fmt::format("2026-03-03T10:00:00Z h{} kernel: hello\n", host);
  EXPECT_THAT(warnings_of(lines), HasSubstr("bad: skipped"));
}

TEST_F(UnderAMemoryCap, AListOfTooManyHostsIsRefused) {
  EXPECT_THAT(warnings_of("----------------\nn[1-200001]\n----------------\nhello\n"),
              HasSubstr("gathers more than 200,000 hosts"));
  const Outcome outcome = diagnose("--inventory", "host,rack\n" + repeated("n[1-600000],r1\n", 1000));
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("bad: its host lists stand for more than 1,000,000 names"));
}

}  // namespace
}  // namespace backstay
