#include <mutex>

#include "base/text.h"
#include "cluster/kubernetes_objects.h"
#include "cluster/kubernetes_standing.h"
#include "cluster/slurm_features.h"
#include "support/support.h"

namespace backstay::fleet::slurm {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::UnorderedElementsAre;

const Standing kLaggard{.speed = SpeedClass::kSlow, .risk = Risk::kHigh};
const Standing kNeverProbed{.risk = Risk::kLow};

std::string with_features(std::string_view name, std::string_view available, std::string_view active) {
  return fmt::format("NodeName={}\n   AvailableFeatures={}\n   ActiveFeatures={}\n   State=IDLE\n", name,
                     available, active);
}

Host host_with(std::string_view available, std::string_view active) {
  return parse_hosts(with_features("n1", available, active)).value().at("n1");
}

// A Slurm that notes updates, and never changes.
struct SlurmFeatures : testing::Test {
  Refusals publish(const Standings& wanted) {
    std::mutex mutex;
    const SlurmTools tools = [&](const Program& program) -> Result<Finished> {
      const std::string line = join(program.arguments, " ");
      if (contains(line, "show config"))
        return Finished{.output = "NodeFeaturesPlugins     = " + plug_in + "\n"};
      if (contains(line, "show node")) return Finished{.output = nodes};
      const std::scoped_lock lock(mutex);
      updates.push_back(line.substr(line.find("NodeName=")));
      return contains(line, "=denied") ? Finished{.status = 1, .errors = "Invalid user id"} : Finished{};
    };
    return publish_features(Client(tools, std::chrono::minutes(1)), wanted);
  }

  std::string plug_in = "(null)";
  std::string nodes;
  std::vector<std::string> updates;
};

TEST_F(SlurmFeatures, KeepTheSitesOwnInTheirOrder) {
  nodes = with_features("n1", "z,backstay-risk-low,a b,backstay-mine", "backstay-mine,z") +
          with_features("n2", "(null)", "(null)") + with_features("n3", "(null)", "") +
          with_features("n4", "ib,backstay-not-slow", "backstay-not-slow");
  publish({{"n1", kLaggard}, {"n2", kNeverProbed}, {"n3", kNeverProbed}, {"n4", {}}, {"gone", kLaggard}});
  EXPECT_THAT(updates,
              UnorderedElementsAre(
                  "NodeName=n1 AvailableFeatures=z,a b,backstay-mine,backstay-speed-slow,backstay-risk-high "
                  "ActiveFeatures=backstay-mine,z,backstay-speed-slow,backstay-risk-high",
                  "NodeName=n[2-3] AvailableFeatures=backstay-not-slow,backstay-risk-low "
                  "ActiveFeatures=backstay-not-slow,backstay-risk-low",
                  "NodeName=n4 AvailableFeatures=ib ActiveFeatures="));
}

TEST_F(SlurmFeatures, AreRefusedWithTheReason) {
  const std::string right = "backstay-risk-high,backstay-speed-slow";
  nodes = with_features("denied", "a", "a") + with_features("deaf", "b", "b") +
          with_features("right", right, right) + "NodeName=bare\n   State=IDLE\n";
  EXPECT_THAT(
      publish({{"denied", kLaggard}, {"deaf", kLaggard}, {"right", kLaggard}, {"bare", kLaggard}}),
      ElementsAre(Pair("bare", HasSubstr("does not show its")), Pair("deaf", HasSubstr("took the features")),
                  Pair("denied", HasSubstr("Invalid user id"))));
  EXPECT_EQ(updates.size(), 2);
}

TEST_F(SlurmFeatures, AreNotWrittenUnderAPlugIn) {
  nodes = with_features("n1", "a", "a");
  plug_in = "node_features/helpers";
  EXPECT_THAT(publish({{"n1", kLaggard}}), ElementsAre(Pair("n1", HasSubstr(plug_in))));
  EXPECT_THAT(updates, IsEmpty());
}

TEST_F(SlurmFeatures, AreReadBackButAreNoLabels) {
  const std::string ours = "backstay-risk-low,ib,backstay-not-slow";
  EXPECT_EQ(standing_in(host_with(ours, ours)), kNeverProbed);
  EXPECT_THAT(labels_of(host_with(ours, ours), {}), ElementsAre(Pair("feature.ib", "true")));
  EXPECT_EQ(standing_in(host_with("ib", "ib")), Standing{});
  EXPECT_TRUE(standing_in(host_with(ours, "ib")).is_garbled);
  for (const std::string& list : {ours + ",backstay-risk-high", ours + ",backstay-speed-slow"})
    EXPECT_TRUE(standing_in(host_with(list, list)).is_garbled) << list;
}

TEST(KubernetesStanding, IsPatchedInAndReadBackButIsNoLabelOfOurs) {
  EXPECT_EQ(fleet::standing_in(parse_json(standing_patch(kLaggard)).value()), kLaggard);
  const Json removal = parse_json(standing_patch({})).value();
  EXPECT_EQ(removal["metadata"]["labels"].items.size(), 2);
  EXPECT_EQ(fleet::standing_in(removal), Standing{});

  const Json json =
      parse_json(
          R"({"metadata": {"name": "n1", "labels": {"backstay/risk": "low", "backstay/speed": "odd"}}})")
          .value();
  const KubeNode node = read_node(json, {.labels = {"backstay/risk", "backstay/speed"}}).value();
  EXPECT_EQ(node.standing, (Standing{.risk = Risk::kLow, .is_garbled = true}));
  EXPECT_THAT(node.seen.labels, IsEmpty());
}

}  // namespace
}  // namespace backstay::fleet::slurm
