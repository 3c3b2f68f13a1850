#include "logs/templates.h"

#include <algorithm>
#include <set>

#include "base/shape.h"
#include "support/logs.h"

namespace backstay {
namespace {

using namespace testing;

Names templates_of(const Names& lines) {
  Names shapes;
  for (const auto& line : lines) shapes.push_back(shape_of(line));
  const Templates mined = mine_templates(std::vector<std::string_view>(shapes.begin(), shapes.end()));
  Names result;
  for (const auto index : mined.of_shape) result.push_back(display_template(mined.texts[index]));
  return result;
}

TEST(Templates, MaskWordsThatVary) {
  EXPECT_THAT(templates_of({"session opened for user ann", "session opened for user bob",
                            "session opened for user cy"}),
              Each("session opened for user <*>"));
  EXPECT_THAT(templates_of({"cannot load /opt/a at Fri Jun 17", "cannot load /usr/lib/b at Sat Jul 2"}),
              Each("cannot load <*> at <*>"));
  EXPECT_THAT(templates_of({"nodes 1 2 3 id=deadbeef", "nodes 4 id=7"}), Each("nodes <*> id=<*>"));
  EXPECT_THAT(
      templates_of({"connection came from 10.0.0.1 () today", "connection came from 10.0.0.2 (a7) today"}),
      Each("connection came from <*> (<*>) today"));
}

TEST(Templates, KeepWordsOfStateAndAlarm) {
  const Names lines{"the link is up", "the link is down", "the link is failing", "the link is ok"};
  EXPECT_EQ(templates_of(lines), lines);
}

TEST(Templates, MaskSeveralRandomWordsWhateverTheOrder) {
  std::mt19937 random(1);
  const auto word = [&] {
    return std::string{'x', static_cast<char>('g' + random() % 20), static_cast<char>('g' + random() % 20),
                       static_cast<char>('g' + random() % 20)};
  };
  Names lines{"something else entirely"};
  for (int i = 0; i < 50; ++i)
    lines.push_back(fmt::format("moved pod {} to pool {} just now", word(), word()));
  for (int round = 0; round < 3; ++round) {
    std::ranges::shuffle(lines, random);
    const Names mined = templates_of(lines);
    EXPECT_THAT(std::set(mined.begin(), mined.end()),
                ElementsAre("moved pod <*> to pool <*> just now", "something else entirely"));
  }
}

}  // namespace
}  // namespace backstay
