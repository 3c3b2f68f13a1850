#include "chaos/gpu_node.h"

namespace backstay::chaos {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

// Its dcgmi steers the stand-in for the engine, where nvidia-smi's GPU 3 is number 5.
class DcgmNode : public GpuNode {
 public:
  explicit DcgmNode(std::string_view steering = "")
      : GpuNode(fmt::format("dcgm 1\ngpu 5 field_54 {}\ngpu 5 field_57 00000000:5D:00.0\n"
                            "gpu 3 field_54 {}\ngpu 3 field_57 00000000:AB:00.0\n{}\n",
                            stand_in_uuid(3), stand_in_uuid(5), steering)) {
    add_program("dcgmi",
                R"(echo "$*" >>"$HERE/dcgmi.words"; echo "gpu $6 field_$8 ${10}" >>"$HERE/steering")");
  }

  std::string value_of(int field) const {
    const std::string steering = text_of("steering");
    const std::string start = fmt::format("gpu 5 field_{} ", field);
    const std::size_t at = steering.rfind(start);
    return at == std::string::npos
               ? ""
               : std::string(split(std::string_view(steering).substr(at + start.size()), '\n').front());
  }
};

struct Injection {
  const char* kind;
  int field;
  const char* injected;
  const char* truth;
  const char* glyph;
};

std::ostream& operator<<(std::ostream& out, const Injection& injection) { return out << injection.kind; }

constexpr const char* kTrueValues = "gpu 5 field_311 2\ngpu 5 field_497 7";
constexpr Injection kInjections[] = {{"dcgm.xid", 230, "79", "0", "gpu.off_bus"},
                                     {"dcgm.ecc", 311, "3", "2", "gpu.mem.ue"},
                                     {"dcgm.thermal", 150, "95", "34", "gpu.thermal"},
                                     {"dcgm.power", 155, "1500", "71.5", "gpu.power_brake"},
                                     {"dcgm.nvlink", 409, "100007", "7", "nvlink.many_errors"}};

class EachDcgmFault : public testing::TestWithParam<Injection> {};
INSTANTIATE_TEST_SUITE_P(Kinds, EachDcgmFault, testing::ValuesIn(kInjections),
                         [](const auto& test) { return std::string(test.param.kind + 5); });

TEST_P(EachDcgmFault, IsReadBackAndUndone) {
  DcgmNode node(kTrueValues);
  const auto prepared = node.inject(fault_of(GetParam().kind, {{"gpu", "3"}}));
  ASSERT_TRUE(prepared) << prepared.error().message;
  EXPECT_THAT(prepared->survey.components, ElementsAre("0000:5d:00"));
  EXPECT_THAT(prepared->survey.glyphs, Contains(GetParam().glyph));
  EXPECT_TRUE(node.await_hits());
  EXPECT_EQ(node.value_of(GetParam().field), GetParam().injected);
  EXPECT_THAT(node.end().left_behind, testing::IsEmpty());
  EXPECT_EQ(node.value_of(GetParam().field), GetParam().truth);
}

TEST_P(EachDcgmFault, IsUndoneWhenTheRunnerDies) {
  const DcgmNode node(kTrueValues);
  {
    const auto holder = Holding::inject_unattended(fault_of(GetParam().kind, {{"gpu", "3"}}));
    EXPECT_EQ(node.value_of(GetParam().field), GetParam().injected);
  }
  EXPECT_TRUE(eventually([&] { return node.value_of(GetParam().field) == GetParam().truth; }));
}

TEST(DcgmFault, OutlastsTheEnginesOwnSamples) {
  DcgmNode node;
  ASSERT_EQ(node.refusal(fault_of("dcgm.thermal", {{"gpu", "3"}})), "");
  node.steer("gpu 5 field_150 35");
  EXPECT_TRUE(eventually([&] { return node.value_of(150) == "95"; }));
}

TEST(DcgmFault, InjectsAnXidOnceAndPutsBackTheOneBefore) {
  DcgmNode node("gpu 5 field_230 13");
  const auto prepared = node.inject(fault_of("dcgm.xid", {{"gpu", "3"}, {"engine", "/run/engine"}}));
  EXPECT_THAT(prepared.value().survey.notes, Contains(HasSubstr("earlier Xid 13")));
  node.end();
  EXPECT_EQ(node.text_of("dcgmi.words"),
            "test --host unix:///run/engine --inject --gpuid 5 -f 230 -v 79 --offset 2\n"
            "test --host unix:///run/engine --inject --gpuid 5 -f 230 -v 13 --offset 3\n");
}

TEST(DcgmFault, LeavesARealXidThatCameMeanwhile) {
  DcgmNode node;
  ASSERT_EQ(node.refusal(fault_of("dcgm.xid", {{"gpu", "3"}})), "");
  node.steer("gpu 5 field_230 48");
  EXPECT_THAT(node.end().left_behind, testing::IsEmpty());
  EXPECT_EQ(node.value_of(230), "48");
}

TEST(DcgmFault, AddsTheBrakeToTheOtherReasons) {
  DcgmNode node("gpu 5 field_112 4");
  ASSERT_EQ(node.refusal(fault_of("dcgm.power", {{"gpu", "3"}})), "");
  EXPECT_EQ(node.value_of(112), "132");
  EXPECT_EQ(node.end().hits.value_or(Hits()).count, 2);
  EXPECT_EQ(node.value_of(112), "4");
}

TEST(DcgmFault, CountsNoHitForAValueThatNeverReachedTheCache) {
  DcgmNode node;
  node.add_program("dcgmi", "echo Successfully injected field info.");
  ASSERT_EQ(node.refusal(fault_of("dcgm.thermal", {{"gpu", "3"}})), "");
  const Hits hits = node.end().hits.value_or(Hits{.count = 99});
  EXPECT_EQ(hits.count, 0);
  EXPECT_THAT(hits.detail, HasSubstr("is 34"));
}

TEST(DcgmFault, IsRefusedWhereItCouldNotBeSeenOrUndone) {
  for (const auto& [steering, why] : {std::pair("dcgm 0", "no host engine answers"),
                                      std::pair("gpu 5 field_54 GPU-other", "is it this node's?"),
                                      std::pair("gpu 5 field_150 blank", "none could be put back"),
                                      std::pair("gpu 5 field_150 95", "is 95 already")}) {
    DcgmNode node(steering);
    EXPECT_THAT(node.refusal(fault_of("dcgm.thermal", {{"gpu", "3"}})), HasSubstr(why));
    EXPECT_EQ(node.text_of("dcgmi.words"), "");
  }
  EXPECT_THAT(complaint_about(fault_of("dcgm.ecc", {{"errors", "0"}})), HasSubstr("errors must be from 1"));
}

}  // namespace
}  // namespace backstay::chaos
