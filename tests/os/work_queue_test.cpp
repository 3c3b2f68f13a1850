#include "os/work_queue.h"

#include <gtest/gtest.h>

#include <latch>

namespace backstay {
namespace {

using namespace std::literals;

TEST(WorkQueue, TakesOwnersInTurnAndHasLimits) {
  std::latch started(1);
  std::latch go_on(1);
  std::latch done(4);
  std::string order;
  WorkQueue queue({.threads = 1, .waiting = 4, .waiting_of_one = 3});
  ASSERT_TRUE(queue.add("first", [&] {
    started.count_down();
    go_on.wait();
  }));
  started.wait();
  std::string taken;
  for (const char owner : "aaaabc"sv) {
    const auto work = [&, owner] {
      order += owner;
      done.count_down();
    };
    if (queue.add({owner}, work)) taken += owner;
  }
  go_on.count_down();
  ASSERT_EQ(taken, "aaab");
  done.wait();
  EXPECT_EQ(order, "abaa");
}

}  // namespace
}  // namespace backstay
