#include "records/injection_marker.h"

#include <cstdlib>

#include "base/text.h"
#include "support/health.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;
using health::kNoon;
using testing::ElementsAre;
using testing::HasSubstr;

class MarkerFolder : public testing::Test {
 protected:
  MarkerFolder() { setenv("BACKSTAY_CHAOS_STATE", scratch_.path().c_str(), 1); }
  ~MarkerFolder() override { unsetenv("BACKSTAY_CHAOS_STATE"); }

  std::vector<InjectionMarker> stored() const { return read_injection_markers(scratch_.path("markers")); }

  Scratch scratch_;
};

TEST(InjectionMarker, TheStoredSampleStillReads) {
  const std::string text = read_file("tests/data/injected/marker-1.json").value();
  const InjectionMarker expected{"k3v9q2m7x1ab",       "dcgm.xid",     kNoon - 2h,
                                 kNoon - 2h + 30250ms, {"0000:3b:00"}, {"gpu."}};
  EXPECT_EQ(parse_injection_marker(text).value(), expected);
  EXPECT_EQ(injection_marker_json(expected), text);
  EXPECT_THAT(parse_injection_marker(replace_all(text, "injection/1", "injection/2")).error().message,
              HasSubstr("backstay.injection/2"));
}

TEST(InjectionMarker, NamesOnlyItsComponentsAndGlyphs) {
  const InjectionMarker marker{.components = {"0000:3b:00.0", "mlx5_1", "/scratch"},
                               .glyphs = {"gpu.", "ib."}};
  EXPECT_TRUE(marker.names("0000:3b:00", "gpu.off_bus"));
  EXPECT_TRUE(marker.names("mlx5_1/1", "ib.link_flap"));
  EXPECT_FALSE(marker.names("mlx5_10/1", "ib.link_flap"));
  EXPECT_FALSE(marker.names("0000:3c:00", "gpu.off_bus"));
  EXPECT_FALSE(marker.names("0000:3b:00", "pcie.fatal"));
  EXPECT_FALSE(marker.names("/scratch/other", "gpu.off_bus"));
  EXPECT_FALSE(marker.names("", "gpu.off_bus"));
  EXPECT_TRUE(InjectionMarker{.glyphs = {"ib."}}.names("mlx5_3/1", "ib.port_lost"));
  EXPECT_FALSE(InjectionMarker{}.names("", "gpu.off_bus"));
}

TEST_F(MarkerFolder, AMarkerReplacesItselfAndThoseLongPastGo) {
  const InjectionMarker old{"old", "rdma.flap", kNoon - 24h * 31, kNoon - 24h * 31};
  const InjectionMarker last_week{"week", "rdma.flap", kNoon - 24h * 7, kNoon - 24h * 7};
  InjectionMarker now{"now", "rdma.flap", kNoon, kNoon + 1h};
  for (const auto& marker : {old, last_week, now}) ASSERT_TRUE(write_injection_marker(marker));
  now.end = kNoon + 5s;
  ASSERT_TRUE(write_injection_marker(now));
  scratch_.write("markers/torn.json", R"({"schema":"backstay.injection/1","id":"to)");
  EXPECT_THAT(stored(), ElementsAre(last_week, now));
}

TEST_F(MarkerFolder, AMarkerThatNobodyCouldReadIsRefused) {
  EXPECT_THAT(write_injection_marker({.id = "../up"}).error().message, HasSubstr("../up"));
  EXPECT_FALSE(write_injection_marker({.id = "a", .glyphs = {""}}));
  EXPECT_THAT(stored(), testing::IsEmpty());
}

}  // namespace
}  // namespace backstay
