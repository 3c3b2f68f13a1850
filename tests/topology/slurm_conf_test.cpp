#include "support/archives.h"
#include "support/support.h"
#include "topology/outline.h"

namespace backstay::topology {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

TEST(SlurmConf, TakesWhatSlurmTakes) {
  EXPECT_EQ(outline("switchname=top SWITCHES=\"s[1-2]\" LinkSpeed=9 # the core\r\n"
                    "SwitchName = s1\tNodes = n[09-10],\\\n    x,\n\n"
                    "SwitchName=s2 \\ # more below\n Nodes=r[0-1]b[1,3]"),
            "top(s1(n09,n10,x) s2(r0b1,r0b3,r1b1,r1b3))");
}

TEST(SlurmConf, ReadsWhatScontrolShows) {
  EXPECT_EQ(outline("$ scontrol show topology\n"
                    "SwitchName=s1 Level=0 LinkSpeed=1 Nodes=n[1-2]\n"
                    "SwitchName=s2 Level=0 LinkSpeed=1 Nodes=(null)\n"
                    "SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-2] Switches=s[1-2]\n"),
            "top(s1(n1,n2))");
  EXPECT_EQ(
      outline("BlockName=a BlockIndex=0 Nodes=n1 BlockSize=1\nBlockName=b BlockIndex=1 Nodes=n2 BlockSize=1\n"
              "BlockName=c BlockIndex=2 Nodes=n3 BlockSize=1\n"
              "AggregatedBlock=a,b,c BlockIndex=3 Nodes=n[1-3] BlockSize=4\n"),
      "a..c(a(n1) b(n2) c(n3))");
}

TEST(SlurmConf, NamesTheLineAndTheCause) {
  const std::string leaf = "SwitchName=a Nodes=n1\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"SwitchName=b Switches=c\nSwitchName=c Switches=a,b", "f:3: switches form a cycle: b > c > b"},
      {"SwitchName=b Switches=b", "f:2: switches form a cycle: b > b"},
      {"SwitchName=b Switches=a,zz", "f:2: unknown switch \"zz\""},
      {"SwitchName=a Nodes=n2", "f:2: switch \"a\" is defined twice; the first is at f:1"},
      {"SwitchName=b Nodes=n2 Switches=a", "f:2: switch \"b\" has both nodes and switches"},
      {"SwitchName=b Nodes=n[5-1]", "f:2: bad host range \"n[5-1]\": 5-1 runs backwards"},
      {"SwitchName=b Nodes=n[1-4", "f:2: bad host range \"n[1-4\": a [ is not closed"},
      {"SwitchName=b Nodes=n1]", "f:2: bad host range \"n1]\": a ] has no ["},
      {"SwitchName=b Nodes=n[a-c]", "f:2: bad host range \"n[a-c]\": expected a number"},
      {"SwitchName=b Nodes=n;2", "f:2: \"n;2\" is not a host name"},
      {"SwitchName=b Nodes=n[0-9999]x[0-9999]", "f:2: \"n[0-9999]x[0-9999]\" expands to more than 200,000"},
      {"SwitchName=b Switches=s[0-18446744073709551615]", "f:2: \"s[0-18446744073709551615]\" expands to"},
      {"SwitchName=b Node=n2", "f:2: unknown key \"Node\"; did you mean \"Nodes\"?"},
      {"SwitchName=b Nodes=n2, n3", "f:2: expected Key=value, found \"n3\""},
      {"SwitchName=b Nodes=\"n2", "f:2: a quote is not closed"},
      {"SwitchName=b Nodes=n2 Nodes=n3", "f:2: Nodes is given twice"},
      {"SwitchName= Nodes=n2", "f:2: a switch has no name"},
      {"SwitchName=" + std::string(65, 'x') + " Nodes=n2", "f:2: the name"},
      {"Nodes=n2", "f:2: expected SwitchName="},
      {"BlockName=b Nodes=n2", "f:2: BlockName cannot be in one file with SwitchName"},
      {"Include /etc/passwd", "f:2: cannot include /etc/passwd: only a file can"}};
  for (const auto& [text, error] : cases) EXPECT_THAT(outline(leaf + text), StartsWith(error));
}

TEST(SlurmConf, RefusesListsThatAddUpBeforeExpandingAny) {
  std::string text = "SwitchName=first Nodes=bad;name\n";  // would be refused first, if it were expanded
  for (int i = 0; i < 50; ++i) text += fmt::format("SwitchName=s{0} Nodes=r{0}n[1-150000]\n", i);
  EXPECT_EQ(outline(text), "f:8: the lists up to here expand to more than 1,000,000 names");
}

TEST(SlurmConf, TellsALongChainFromALongCycle) {
  std::string chain;
  for (int i = 1; i <= 500; ++i) chain += fmt::format("SwitchName=s{} Switches=s{}\n", i, i - 1);
  EXPECT_EQ(outline(chain + "SwitchName=s0 Nodes=n1"), "f:16: switch \"s16\" makes more than 16 levels");
  EXPECT_THAT(outline(chain + "SwitchName=s0 Switches=s500"), HasSubstr("cycle: s1 > s0 > s500 >"));
}

TEST(SlurmConf, RefusesAFileWithNoNodes) {
  EXPECT_EQ(outline("\n# nothing\n"), "f: is empty, or has only comments");
  EXPECT_EQ(outline("SwitchName=a Nodes="), "f: names no nodes");
  EXPECT_EQ(outline("BlockSizes=4"), "f: names no nodes");
  EXPECT_THAT(outline("host,rack\nn1,a\n"), StartsWith("f: expected topology.conf"));
}

TEST(SlurmConf, IncludesFilesFromItsOwnFolder) {
  const Scratch scratch;
  scratch.write("more/leaves", "SwitchName=a Nodes=n1\n");
  EXPECT_EQ(outline(read_topology(scratch.write("top", "include more/leaves\nSwitchName=t Switches=a"))),
            "t(a(n1))");
  EXPECT_THAT(outline(read_topology(scratch.write("twice", "SwitchName=a Nodes=n2\nInclude more/leaves"))),
              HasSubstr("more/leaves:1: switch \"a\" is defined twice"));
  EXPECT_THAT(outline(read_topology(scratch.write("loop", "Include loop"))),
              HasSubstr("loop:1: Include is nested"));
}

TEST(SlurmConf, IsReadInAnyEncoding) {
  const Scratch scratch;
  const std::string text = "# one\rSwitchName=a Nodes=n1\r";
  std::string wide = "\xFF\xFE";
  for (const char c : text) wide += {c, '\0'};
  for (const auto& bytes : {"\xEF\xBB\xBF" + text, wide, replace_all(text, " ", "\u00A0"),
                            replace_all(text, "Nodes", "\x1B[1;31mNodes\x1B[m"),
                            packed({{"file", text}}, ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_GZIP)})
    EXPECT_EQ(outline(read_topology(scratch.write("file", bytes))), "a(n1)");
}

TEST(SlurmBlocks, CombineWithTheirNeighbours) {
  std::string text;
  for (int i = 1; i <= 5; ++i) text += fmt::format("BlockName=b{0} Nodes=n{0}\n", i);
  EXPECT_EQ(outline(text + "BlockSizes=1,4"), "all(b1..b4(b1(n1) b2(n2) b3(n3) b4(n4)) b5(n5))");
  EXPECT_EQ(outline(text + "BlockSizes=1"), "all(b1(n1) b2(n2) b3(n3) b4(n4) b5(n5))");
  EXPECT_EQ(outline(text), "b1..b5(b1..b4(b1..b2(b1(n1) b2(n2)) b3..b4(b3(n3) b4(n4))) b5(n5))");
  EXPECT_EQ(outline("BlockLevels=0,1,2\n" + text), outline(text));
  EXPECT_TRUE(parse_topology(text, "f")->slurm_blocks);
}

TEST(SlurmBlocks, KeepTheirPlacesAroundAnEmptyOne) {
  EXPECT_EQ(outline("BlockName=a Nodes=n1\nBlockName=b\nBlockName=c Nodes=n2\nBlockSizes=1,2"),
            "all(a..b(a(n1)) c(n2))");
}

TEST(SlurmBlocks, HaveTheirSizesChecked) {
  const std::string block = "BlockName=a Nodes=n[1-2]\n";
  EXPECT_EQ(outline(block + "BlockSizes=2,6"),
            "f:2: block size 6 is not the base size, 2, times a power of two");
  EXPECT_EQ(outline(block + "BlockSizes=0"), "f:2: expected a block size, found \"0\"");
  EXPECT_THAT(warnings_of(block + "BlockSizes=30,120"), HasSubstr("at least 30 nodes in each block"));
  EXPECT_THAT(warnings_of(block + "BlockName=b Nodes=n[2-3]"), HasSubstr("counts in the first: n2"));
}

TEST(SlurmRings, KeepTheirOrderAndStandAlone) {
  EXPECT_EQ(outline("RingName=a Nodes=n3,n[1-2]\nRingName=b Nodes=n4"), "a(n3,n1,n2) b(n4)");
  EXPECT_EQ(outline("RingName=a Nodes=n[1-17]"), "f:1: ring \"a\" has 17 nodes; Slurm takes 16");
}

std::string yaml_seed() { return read_file("tests/fuzz/seeds/topology/topology.yaml").value(); }

TEST(SlurmYaml, GivesTheEntryThatIsNamed) {
  EXPECT_EQ(outline(yaml_seed(), {.name = "fat"}), "top(s1(n1,n2) s2(n3,n4))");
  EXPECT_EQ(outline(yaml_seed(), {.name = "racks"}), "b1..b2(b1(n1,n2) b2(n3,n4))");
  EXPECT_EQ(outline(yaml_seed(), {.name = "loops"}), "r0(n3,n1,n2)");
  EXPECT_THAT(outline(yaml_seed(), {.name = "plain"}), HasSubstr("is flat, and so names no nodes"));
  EXPECT_THAT(outline(yaml_seed(), {.name = "rack"}), HasSubstr("did you mean \"racks\"?"));
}

TEST(SlurmYaml, SnakesThroughTheDefaultTorus) {
  EXPECT_EQ(outline(yaml_seed()), "pod1(n1,n2,n4,n3,n7,n8,n6,n5) pod2(m3,m4,m1,m2)");
}

TEST(SlurmYaml, NamesTheLineAndTheCause) {
  const auto changed = [](std::string_view from, std::string_view to, const std::string& name) {
    return outline(replace_all(yaml_seed(), from, to), {.name = name});
  };
  EXPECT_THAT(changed("s[1-2]", "s[1-3]", "fat"), StartsWith("f:22: unknown switch \"s3\""));
  EXPECT_THAT(changed("children:", "childs:", "fat"), StartsWith("f:22: unknown key \"childs\""));
  EXPECT_THAT(changed("[2, 4]", "[2, 5]", "racks"), StartsWith("f:29: block size 5"));
  EXPECT_THAT(changed("n[1-8]", "n[1-9]", ""), StartsWith("f:6: 9 nodes do not fit"));
  EXPECT_THAT(changed("{x: 0,", "{x: 1,", ""), StartsWith("f:15: this region overlaps"));
  EXPECT_THAT(changed("default: true", "default: false", ""), HasSubstr("choose one of cube, fat"));
  EXPECT_THAT(changed("loops", "fat", ""), StartsWith("f:35: topology \"fat\" is defined twice"));
}

}  // namespace
}  // namespace backstay::topology
