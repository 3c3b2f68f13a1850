#include "collect/transcript.h"

#include <random>

#include "support/support.h"

namespace backstay {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Transcript, GivesTheSameBytesHoweverTheyArrive) {
  const std::string dump = "\x80\x02\n\nMARK\0\nMAR pass-word\n"s;
  const std::string text =
      "Welcome!\n\nMARK hello 1772532000.N +0530 12.5 3\n\nMARK begin nccl_trace_rank_7\n" + dump +
      "\nMARK end 0\n\nMARK begin facts\nvbios B\nvbios A\nvbios B\nbios \n\nMARK end 0\n\nMARK done\n";
  std::mt19937 random(1);
  for (int round = 0; round < 10; ++round) {
    const Scratch scratch;
    Bundle bundle(scratch.path(), "pass-word");
    Transcript transcript(host_probes(), "MARK", bundle, "n1");
    bool wants_more = true;
    for (Scanner s{text}; !s.rest.empty();)
      wants_more = transcript.take(s.take(1 + random() % (1 + round * 4)));
    EXPECT_FALSE(wants_more);
    const std::string note = transcript.finish("").text("n1");
    EXPECT_EQ(read_file(scratch.path("n1/nccl_trace_rank_7")).value(),
              "\x80\x02\n\nMARK\0\nMAR *********\n"s);
    EXPECT_THAT(note, HasSubstr("clock local 2026-03-03T15:30:00 "));
    EXPECT_TRUE(note.ends_with("fact vbios A + B\n")) << note;
  }
}

TEST(Transcript, AHostChoosesNoPathAndWritesNoFileTwice) {
  const Scratch scratch;
  Bundle bundle(scratch.path("bundle"));
  Transcript transcript(host_probes(), "MARK", bundle, "n1");
  for (const auto* name :
       {"dmesg", "../n2/dmesg.txt", "../../x", "collection.txt", "nccl_trace_rank_1/../../x", "dmesg"})
    transcript.take(
        fmt::format("\nMARK begin {}\nfrom {}\nMARK end 1 \x1b[2J\rforged\n", name, std::string(5000, 'x')));
  transcript.take("\nMARK " + std::string(5000, 'x'));
  const std::string note = transcript.finish("").text("n1");
  EXPECT_THAT(list_files(scratch.path())->paths, ElementsAre(scratch.path("bundle/n1/dmesg.txt")));
  EXPECT_EQ(note.find_first_of("\x1b\r\n"), note.size() - 1) << note;
}

}  // namespace
}  // namespace backstay
