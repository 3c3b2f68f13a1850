#include "health/active_judge.h"

#include <algorithm>

#include "base/text.h"
#include "gpu/keys.h"
#include "health/active_floors.h"

namespace backstay::health::active {
namespace {

using Tests = std::vector<const Reading*>;  // of one kind, on all devices

struct Scale {
  Key test;
  std::string_view unit;
  const Limit* site_floor = nullptr;
  std::string_view slow_glyph;
};

constexpr std::array kScales{
    Scale{kThroughput, "TFLOP/s", &kLeastTeraflops, "gpu.slow"},
    Scale{kHostBandwidth, "GB/s", &kLeastHostSpeed, "gpu.slow_host_link"},
    Scale{kPeerBandwidth, "GB/s", &kLeastPeerSpeed, "gpu.slow_peer_link"},
    Scale{kRdmaBandwidth, "Gb/s", &kLeastRdmaSpeed, "ib.slow_loopback"},
};

bool is_core(const Reading& test) { return test.text(kBackend) == kCpu; }

std::string spell(double speed, std::string_view unit) {
  if (unit == "TFLOP/s" && speed < 1) return spell(speed * 1000, "GFLOP/s");
  if (speed < 1) return fmt::format("{:.2g} {}", speed, unit);
  return fmt::format("{:.{}f} {}", speed, speed < 100 ? 1 : 0, unit);
}

// A slow GPU slows both pairs that it is in, so a GPU is as good as the better of its two.
std::optional<double> speed_of(const Reading& test, const Tests& all) {
  auto speed = test.number(kSpeed);
  if (!speed || !test.has(kPeer)) return speed;
  for (const Reading* other : all) {
    if (other->text(kPeer) == test.text(kDevice)) speed = std::max(speed, other->number(kSpeed));
  }
  return speed;
}

std::optional<double> sag_of(const Reading& test, const Tests&) {
  const auto start = test.number(kStartSpeed);
  const auto end = test.number(kSpeed);
  return start > 0 && end ? std::optional(1 - *end / *start) : std::nullopt;
}

// The median of the others, and of two middle ones the higher. Leaving the device itself out makes it right
// for a pair, and a half that is slow does not set the standard.
std::optional<double> among_siblings(const Reading& test, const Tests& all,
                                     std::optional<double> (*measure)(const Reading&, const Tests&)) {
  std::vector<double> values;
  for (const Reading* other : all) {
    if (other == &test || !test.has(kGroup) || other->text(kGroup) != test.text(kGroup)) continue;
    if (const auto value = measure(*other, all)) values.push_back(*value);
  }
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// A speed under which a device gets a status.
struct Bar {
  double speed = 0;
  Status status = Status::kDegraded;
  std::string what;
};

std::optional<double> floor_of(const Case& evidence, const Scale& scale, const Reading& test) {
  const Config& config = evidence.config;
  if (is_core(test)) return std::nullopt;
  if (config.sets(*scale.site_floor)) return config.limit(*scale.site_floor);
  if (const auto rate = test.number(kPortRate)) return *rate * config.limit(kPortShare);
  const Reading* gpu = evidence.readings.find(gpu::kKind, test.text(kDevice));
  return model_floor(scale.test, test.text(kModel),
                     gpu != nullptr ? gpu->number(gpu::kPowerLimit) : std::nullopt);
}

std::vector<Bar> bars_for(const Case& evidence, const Scale& scale, const Reading& test, const Tests& all) {
  const Config& config = evidence.config;
  const bool computes = scale.test == kThroughput;
  std::vector<Bar> bars;
  if (const auto floor = floor_of(evidence, scale, test); floor > 0)
    bars.push_back({*floor, computes ? Status::kFailed : Status::kDegraded, "its floor"});
  const auto usual = among_siblings(test, all, speed_of);
  // Only the models with a floor have the same NVLinks between any two GPUs. Bridges join some pairs alone.
  if (!usual || (scale.test == kPeerBandwidth && !model_floor(scale.test, test.text(kModel)))) return bars;
  const auto add = [&](const Limit& share, Status status) {
    bars.push_back(
        {*usual * config.limit(share), status,
         fmt::format("{:.0f}% of its siblings' {}", 100 * config.limit(share), spell(*usual, scale.unit))});
  };
  if (!computes) {
    add(kBandwidthShare, Status::kDegraded);
  } else if (is_core(test)) {
    add(kCoreShare, Status::kFailed);
  } else {
    add(kFailedShare, Status::kFailed);
    add(kDegradedShare, Status::kDegraded);
  }
  return bars;
}

// Small, passively cooled GPUs all sag, so a model without a floor is held only to its siblings.
void judge_sag(const Config& config, const Reading& test, const Tests& all, Finding& finding) {
  const auto sag = sag_of(test, all);
  const auto usual = model_floor(kThroughput, test.text(kModel)) ? 0.0 : among_siblings(test, all, sag_of);
  if (!sag || !usual || *sag <= std::max(*usual, 0.0) + config.limit(kSagShare)) return;
  finding.status = Status::kDegraded;
  finding.glyph = "gpu.sag";
  finding.detail = fmt::format("it lost {:.0f}% of its speed under load, from {} to {}", 100 * *sag,
                               spell(*test.number(kStartSpeed), "TFLOP/s"), finding.reading);
  finding.reading = fmt::format("{:.0f}%", 100 * *sag);
  finding.limit = fmt::format("{:.0f}%", 100 * (std::max(*usual, 0.0) + config.limit(kSagShare)));
}

void judge_speed(const Case& evidence, const Scale& scale, const Reading& test, const Tests& all,
                 Finding& finding) {
  const auto speed = speed_of(test, all);
  if (!speed) {
    finding.status = Status::kUnknown;
    finding.detail = "its speed could not be measured";
    return;
  }
  finding.reading = spell(*speed, scale.unit);
  auto bars = bars_for(evidence, scale, test, all);
  std::ranges::sort(bars, std::greater(), [](const Bar& bar) { return std::pair(bar.status, bar.speed); });
  if (const auto missed = std::ranges::find_if(bars, [&](const Bar& bar) { return *speed < bar.speed; });
      missed != bars.end()) {
    finding.status = missed->status;
    finding.glyph = is_core(test) ? "cpu.slow" : scale.slow_glyph;
    finding.limit = spell(missed->speed, scale.unit);
    finding.detail = fmt::format("it reached {}, which is under {}", finding.reading, missed->what);
    return;
  }
  // perftest reports success even if no write was completed.
  if (*speed <= 0) {
    finding.status = Status::kUnknown;
    finding.detail = "it got nothing done in the time of the test";
    finding.action = "Run it again once the node is idle, or for longer with --level burn-in.";
    return;
  }
  if (bars.empty()) {
    finding.detail += "; its speed has no floor or sibling to be compared with";
  } else {
    finding.limit = spell(std::ranges::max(bars, {}, &Bar::speed).speed, scale.unit);
  }
  judge_sag(evidence.config, test, all, finding);
}

std::string_view wrong_glyph(const Reading& test) {
  const Key kind = test.text(kTest);
  if (kind == kProducts || kind == kThroughput)
    return is_core(test) ? "cpu.wrong_result" : "gpu.wrong_result";
  if (is_core(test)) return "mem.wrong_data";
  return kind == kMemory ? "gpu.mem.wrong_data" : "gpu.wrong_copy";
}

Finding verdict_on(const Reading& test) {
  const Key state = test.text(kState);
  const std::string message(test.text(kMessage));
  // Wrong values count even if the test did not end.
  if (const auto wrong = test.count(kWrong); wrong > 0) {
    const auto peer = test.has(kPeer) ? fmt::format(" (its peer is {})", test.text(kPeer)) : "";
    return {.status = Status::kFailed,
            .detail = fmt::format("{}: {}{}", counted(*wrong, "wrong value"), test.text(kFirstWrong), peer),
            .reading = with_commas(*wrong),
            .limit = "0",
            .glyph = std::string(wrong_glyph(test))};
  }
  if (state == kDone)
    return {.status = Status::kHealthy, .detail = fmt::format("no error in {}", test.text(kChecked))};
  if (state == kNotApplicable) return {.status = Status::kSkipped, .detail = message};
  if (state == kHung || state == kFaulted) {
    return {.status = Status::kFailed,
            .detail = fmt::format("it {} under test: {}", state == kHung ? "hung" : "failed", message),
            .glyph = "device.failed_under_test"};
  }
  if (state == kRefused) {
    return {.detail = "refused, as " + message,
            .action = "Run it again as root once the node is idle, or name the idle GPUs with --gpu."};
  }
  return {.detail = "not tested: " + message};
}

}  // namespace

Findings judge_test(const Case& evidence, Key test) {
  Tests all = evidence.readings.all(kKind);
  std::erase_if(all, [&](const Reading* reading) { return reading->text(kTest) != test; });
  const auto* const scale = std::ranges::find(kScales, test, &Scale::test);
  Findings findings;
  for (const Reading* reading : all) {
    Finding& finding = findings.emplace_back(verdict_on(*reading));
    finding.component = reading->text(kDevice);
    finding.injected = reading->flag(kInjected) == true;
    if (finding.status == Status::kHealthy && scale != kScales.end())
      judge_speed(evidence, *scale, *reading, all, finding);
  }
  return findings;
}

}  // namespace backstay::health::active
