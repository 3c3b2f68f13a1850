#include "base/text.h"
#include "collect/stand_ins.h"
#include "records/injection_marker.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr std::string_view kMarkOfARun = " [injected by backstay chaos k3v9q2m7x1ab]";

std::string xid_at(Time time, std::string_view bus, std::string_view end = "") {
  return fmt::format("{} n1 kernel: NVRM: Xid (PCI:0000:{}:00): 79, pid=1, GPU has fallen off the bus.{}\n",
                     format_time(time), bus, end);
}

// The stored sample is of 0000:3b:00, for half a minute from then.
constexpr Time kDrill = std::chrono::sys_days(std::chrono::year(2026) / 3 / 3) + 10h;

Names injected_in(const std::string& path) {
  return column(backstay({"diagnose", path, "--json"}).json()["incidents"].items, "injected");
}

Names injected_with_the_sample(const std::string& lines, std::string_view marked_host = "n1") {
  const Scratch logs;
  logs.write("n1/kern.log", lines);
  logs.write(fmt::format("{}/injected.jsonl", marked_host),
             read_file("tests/data/injected/marker-1.json").value());
  return injected_in(logs.path());
}

TEST(DiagnoseInjected, AMarkerExplainsOnlyItsHostComponentAndTime) {
  EXPECT_EQ(injected_with_the_sample(xid_at(kDrill + 5s, "3b")), Names{"true"});
  EXPECT_EQ(injected_with_the_sample(xid_at(kDrill + 5s, "3b"), "n2"), Names{"false"});
  EXPECT_EQ(injected_with_the_sample(xid_at(kDrill + 5s, "4b")), Names{"false"});
  EXPECT_THAT(injected_with_the_sample(xid_at(kDrill + 5s, "3b") + xid_at(kDrill + 5h, "3b")),
              testing::Contains("false"));
  EXPECT_THAT(injected_with_the_sample(xid_at(kDrill + 5s, "3b") + xid_at(kDrill + 9s, "4b")),
              testing::Contains("false"));
}

TEST(DiagnoseInjected, AMarkedLineNeedsNoMarkerAndHidesNoRealOne) {
  const Scratch logs;
  const std::string marked = xid_at(kDrill, "3b", kMarkOfARun);
  EXPECT_EQ(injected_in(logs.write("a.log", marked)), Names{"true"});
  EXPECT_THAT(backstay({"diagnose", logs.path("a.log")}).out, HasSubstr("[injected]"));
  EXPECT_EQ(injected_in(logs.write("b.log", marked + xid_at(kDrill + 1s, "3b"))), Names{"false"});
}

TEST(DiagnoseInjected, TheMarkStopsNoRuleThatLooksAtTheEndOfALine) {
  const Scratch folder;
  const std::string rules = folder.write("rules.yaml", R"(rules:
  - {glyph: gpu.off_bus, pattern: 'widget is gone$', match: widget is gone, no_match: widget, source: a test}
)");
  const auto log = folder.write(
      "kern.log", fmt::format("2026-03-03T10:00:00Z n1 kernel: widget is gone{}\n", kMarkOfARun));
  const Json incident = only_incident(backstay({"diagnose", log, "--catalog", rules, "--json"}).json());
  EXPECT_EQ(incident["injected"].text, "true");
}

TEST(DiagnoseInjected, AMarkerThatNamesNothingExplainsAJobsDeathButNoHardware) {
  const auto injected_with = [](std::string_view error, Time start) {
    const Scratch logs;
    logs.write("n1/injected.jsonl", injection_marker_json({"a", "workload.kill", start, start + 10s}));
    logs.write("n1/train.log", fmt::format("2026-03-03T10:00:05Z [rank1]: {}\n", error));
    return injected_in(logs.path());
  };
  EXPECT_EQ(injected_with("ValueError: a bug", kDrill), Names{"true"});
  EXPECT_EQ(injected_with("ValueError: a bug", kDrill - 1h), Names{"false"});
  EXPECT_EQ(injected_with("RuntimeError: CUDA error: uncorrectable ECC error encountered", kDrill),
            Names{"false"});
}

TEST(DiagnoseInjected, AMarkerOfANewerVersionIsAWarning) {
  const Json diagnosis = diagnosis_of(xid_at(kDrill, "3b") + "{\"schema\":\"backstay.injection/2\"}\n");
  EXPECT_THAT(texts(diagnosis["warnings"]), testing::Contains(HasSubstr("counts as real")));
}

TEST_F(CollectTest, MarkersGoThroughABundleADigestAndRedaction) {
  const Time now = std::chrono::floor<std::chrono::seconds>(wall_clock());
  setenv("BACKSTAY_CHAOS_STATE", scratch_.path("chaos").c_str(), 1);
  ASSERT_TRUE(write_injection_marker({"a1", "command", now - 10min, now - 9min, {"0000:3b:00"}, {"gpu."}}));
  stand_in("dmesg", fmt::format("printf '{}'", xid_at(now - 9min - 30s, "3b")));
  const std::string key = scratch_.write("key", "sixteen bytes or more");
  EXPECT_EQ(collect({"--hosts", "n1"}).status, 0);
  const std::string redacted = scratch_.path("redacted");
  EXPECT_EQ(backstay({"collect", "--hosts", "n1", "--redact", "--redact-key", key, "-o", redacted}).status,
            0);
  unsetenv("BACKSTAY_CHAOS_STATE");
  ASSERT_EQ(backstay({"digest", bundle(), "-o", scratch_.path("digest")}).status, 0);
  for (const auto& path : {bundle(), redacted, scratch_.path("digest")})
    EXPECT_EQ(injected_in(path), Names{"true"}) << path;
  const Json shown = backstay({"diagnose", bundle(), "--redact", "--redact-key", key, "--json"}).json();
  EXPECT_EQ(only_incident(shown)["injected"].text, "true");
}

}  // namespace
}  // namespace backstay
