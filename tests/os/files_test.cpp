#include "os/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <future>

#include "os/descriptor.h"
#include "support/support.h"

namespace backstay {
namespace {

InputFile as_standard_input(const Descriptor& source) {
  const Descriptor before(dup(STDIN_FILENO));
  dup2(source.number(), STDIN_FILENO);
  InputFile file = InputFile::open("-").value();
  dup2(before.number(), STDIN_FILENO);
  return file;
}

TEST(InputFile, WaitsForMoreOfAPipeThatDoesNotBlock) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC), 0);
  Descriptor writer(ends[1]);
  InputFile input = as_standard_input(Descriptor(ends[0]));
  auto text = std::async(std::launch::async, [&] { return read_all(input, 100); });
  EXPECT_TRUE(text.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout);
  EXPECT_EQ(write(writer.number(), "late", 4), 4);
  writer = Descriptor();
  EXPECT_EQ(text.get().value(), "late");
}

}  // namespace
}  // namespace backstay
