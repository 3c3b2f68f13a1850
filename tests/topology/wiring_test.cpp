#include <random>

#include "support/support.h"
#include "topology/outline.h"

namespace backstay::topology {
namespace {

using testing::HasSubstr;

std::string rails(std::string_view name, std::string_view nodes, int count) {
  std::string text;
  for (int i = 1; i <= count; ++i) text += fmt::format("SwitchName={}{} Nodes={}\n", name, i, nodes);
  return text;
}

std::string two_units() {
  return rails("a", "n[1-4]", 3) + rails("b", "n[5-8]", 3) + "SwitchName=s1 Switches=a[1-2],b[1-2]\n" +
         "SwitchName=s2 Switches=a3,b3\n";
}

constexpr std::string_view kTwoUnits = "s1+1(a1+2(n1,n2,n3,n4) b1+2(n5,n6,n7,n8))";

TEST(Wiring, MakesOneDomainOfParallelSwitches) {
  EXPECT_EQ(outline(two_units()), kTwoUnits);
  EXPECT_EQ(warnings_of(two_units()), "");
}

TEST(Wiring, BearsAMiscabledNode) {
  const auto text = replace_all(two_units(), "b3 Nodes=n[5-8]", "b3 Nodes=n[4-8]");
  EXPECT_EQ(outline(text), kTwoUnits);
  EXPECT_THAT(warnings_of(text), HasSubstr("leaves out n4 on b3"));
}

TEST(Wiring, LeavesOutAStorageRail) {
  const auto text = two_units() + "SwitchName=storage Nodes=n[1-8]";
  EXPECT_EQ(outline(text), kTwoUnits);
  EXPECT_THAT(warnings_of(text), HasSubstr("belong to several others: storage"));
}

TEST(Wiring, TakesInARailWithFewLinksLeft) {
  EXPECT_EQ(outline(two_units() + "SwitchName=a4 Nodes=n2"), replace_all(kTwoUnits, "a1+2", "a1+3"));
}

TEST(Wiring, DoesNotChainLeavesThatOverlap) {
  std::string text = "SwitchName=top Switches=s[0-19]\n";
  for (int i = 0; i < 20; ++i) text += fmt::format("SwitchName=s{} Nodes=n[{}-{}]\n", i, 2 * i, 2 * i + 7);
  const Topology read = parse_topology(text, "f").value();
  EXPECT_TRUE(std::ranges::all_of(read.domains, [](const Domain& one) { return one.nodes.size() <= 10; }));
}

TEST(Wiring, KeepsTreesApartThatNoSwitchJoins) {
  const std::string text =
      "SwitchName=a Nodes=n1\nSwitchName=b Nodes=n2\nSwitchName=c Nodes=n3\n"
      "SwitchName=x Switches=a,b\nSwitchName=y Switches=b,c\n";
  EXPECT_EQ(outline(text), "x(a(n1) b(n2)) y(c(n3))");
  EXPECT_THAT(warnings_of(text), HasSubstr("nothing joins x, y"));
}

TEST(Wiring, JoinsWhatOneSwitchReaches) {
  EXPECT_EQ(outline("SwitchName=a Nodes=n1\nSwitchName=b Nodes=n2\nSwitchName=all Nodes=n[1-2]"),
            "all(a(n1) b(n2))");
  EXPECT_EQ(outline("SwitchName=a Nodes=n1\nSwitchName=b Nodes=n2\nSwitchName=x1 Switches=a\n"
                    "SwitchName=x2 Switches=a\nSwitchName=y Switches=a,b"),
            "y(b(n2) x1+1(a(n1)))");
}

std::string random_members(std::mt19937& random, std::string_view prefix, unsigned among) {
  std::vector<std::string> names;
  for (auto count = 1 + random() % 5; count > 0; --count)
    names.push_back(fmt::format("{}{}", prefix, random() % among));
  return join(names, ",");
}

TEST(Wiring, MakesOneTreeOfAnyGraphUnderOneSwitch) {
  std::mt19937 random(8);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
  for (int round = 0; round < 300; ++round) {
    std::string text = "SwitchName=top Switches=s[0-11]\n";
    for (unsigned i = 0; i < 12; ++i) {
      text += i < 6 ? fmt::format("SwitchName=s{} Nodes={}\n", i, random_members(random, "n", 10))
                    : fmt::format("SwitchName=s{} Switches={}\n", i, random_members(random, "s", i));
    }
    const auto read = parse_topology(text, "f");
    ASSERT_TRUE(read && is_sound(*read)) << text;
    ASSERT_EQ(roots_of(*read).size(), 1) << text;
  }
}

}  // namespace
}  // namespace backstay::topology
