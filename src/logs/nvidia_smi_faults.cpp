#include "logs/nvidia_smi_faults.h"

#include <algorithm>

#include "base/text.h"
#include "base/words.h"

namespace backstay {
namespace {

using enum SmiField;

// A value that is a fault in itself.
struct Sign {
  SmiField field;
  std::string_view value;
  std::string_view glyph;
};

constexpr Sign kSigns[] = {
    {kLost, "GPU is lost", "gpu.unreachable"},
    {kThermalSlowdown, "Active", "gpu.thermal_slowdown"},
    {kPowerBrake, "Active", "gpu.power_brake"},
    {kSoftThermalSlowdown, "Active", "gpu.hot"},
    {kRepairFailed, "Yes", "gpu.mem.remap_fail"},
    {kRepairPending, "Yes", "gpu.mem.repair_due"},
    {kSramWornOut, "Yes", "gpu.mem.worn"},
    {kResetRequired, "Yes", "gpu.needs_reset"},
    {kFabricState, "In Progress", "nvlink.unregistered"},
    {kFabricState, "Not Started", "nvlink.unregistered"},
    {kFabricHealth, "Unhealthy", "nvlink.degraded"},
    {kFabricHealth, "Limited Capacity", "nvlink.degraded"},
    {kFabricBandwidth, "Degraded", "nvlink.degraded"},
    {kRouteUnhealthy, "True", "nvlink.degraded"},
};

constexpr std::pair<std::uint64_t, std::string_view> kReasonBits[] = {
    {kSoftThermalBit, "gpu.hot"}, {kThermalBit, "gpu.thermal_slowdown"}, {kPowerBrakeBit, "gpu.power_brake"}};

// Sound links retry now and then. They do not have to be trained again.
constexpr std::uint64_t kManyLinkErrors = 1000;
constexpr std::uint64_t kManyRecoveries = 5;

bool is_on_baseboard(const SmiGpu& gpu) { return is_baseboard_model(gpu.text(kModel)); }

std::ptrdiff_t active_links(const SmiGpu& gpu) {
  return std::ranges::count(gpu.links, true, &SmiLink::active);
}

class Judge {
 public:
  Judge(const SmiCapture& capture, const SmiGpu& gpu, std::vector<SmiFault>& faults)
      : capture_(capture), gpu_(gpu), faults_(faults), first_(faults.size()) {}

  void run() {
    for (const Sign& sign : kSigns) {
      if (gpu_.text(sign.field) == sign.value) add(sign.glyph, sign.field);
    }
    if (gpu_.number(kUncorrected) > 0) add("gpu.mem.ue", kUncorrected);
    if (!gpu_.text(kUnreadable).empty()) add("gpu.unreadable", kUnreadable);
    if (contains_any(gpu_.text(kRecoveryAction), {"Reset", "Reboot", "Drain", "Recover"}))
      add("gpu.needs_reset", kRecoveryAction);
    const auto status = gpu_.text(kFabricStatus);
    if (gpu_.text(kFabricState) == "Completed" && !status.empty() &&
        !contains_any(status, {"Success", "SUCCESS"}))
      add("nvlink.unregistered", kFabricStatus);
    judge_clocks();
    judge_width();
    judge_links();
    judge_link_counters();
  }

 private:
  bool has(std::string_view glyph) const {
    return std::ranges::count(std::span(faults_).subspan(first_), glyph, &SmiFault::glyph) > 0;
  }

  void add(std::string_view glyph, const RecordLine& line) {
    if (has(glyph)) return;
    faults_.push_back({glyph, gpu_.component(), {line}});
    const auto heat = gpu_.values.find(kTemperature);
    if (glyph == "gpu.thermal_slowdown" && heat != gpu_.values.end())
      faults_.back().lines.push_back(heat->second.line);
  }
  void add(std::string_view glyph, SmiField field) { add(glyph, gpu_.values.at(field).line); }

  template <typename Predicate>
  bool has_twin(Predicate accepts) const {
    return std::ranges::any_of(capture_.gpus, [&](const SmiGpu& other) {
      return other.text(kModel) == gpu_.text(kModel) && accepts(other);
    });
  }

  void judge_clocks() {
    const std::uint64_t reasons = gpu_.number(kClockReasons).value_or(0);
    for (const auto& [bit, glyph] : kReasonBits) {
      if ((reasons & bit) != 0) add(glyph, kClockReasons);
    }
    if (has("gpu.thermal_slowdown") || has("gpu.power_brake")) return;
    if (gpu_.text(kSlowdown) == "Active") add("gpu.slowdown", kSlowdown);
    if ((reasons & kSlowdownBit) != 0) add("gpu.slowdown", kClockReasons);
  }

  // Clouds run inference cards at x8, and some cards shed lanes while they sleep.
  void judge_width() {
    const auto width = gpu_.number(kLinkWidth);
    const auto most = gpu_.number(kMaxLinkWidth);
    if (!width || (most && width >= most) || gpu_.text(kPerformanceState) == "P8") return;
    const bool twin_is_wider = has_twin([&](const SmiGpu& twin) { return twin.number(kLinkWidth) > width; });
    if (twin_is_wider || (most && (*width * 2 < *most || is_on_baseboard(gpu_))))
      add("gpu.narrow_link", kLinkWidth);
  }

  void judge_links() {
    if (gpu_.text(kMigMode) == "Enabled") return;  // which turns NVLink off
    const auto inactive = std::ranges::find(gpu_.links, false, &SmiLink::active);
    const bool none_listed = !gpu_.text(kNoLinks).empty();
    if (inactive == gpu_.links.end() && !none_listed) return;
    const RecordLine& line = none_listed ? gpu_.values.at(kNoLinks).line : inactive->line;
    const auto active = active_links(gpu_);
    const bool twin_has_more = has_twin([&](const SmiGpu& twin) { return active_links(twin) > active; });
    if (active > 0) {
      if (twin_has_more || is_on_baseboard(gpu_)) add("nvlink.inactive", line);
    } else if (is_on_baseboard(gpu_) && (capture_.gpus.size() > 1 || gpu_.number(kIndex) > 0)) {
      // A guest that was given one GPU has no links.
      add(twin_has_more ? "nvlink.inactive" : "nvlink.unregistered", line);
    }
  }

  void judge_link_counters() {
    for (const SmiLinkCounter& counter : gpu_.link_counters) {
      // The newer counters include traffic, and errors that forward correction hid.
      if (!contains_any(counter.name, {"error", "recovery"}) || contains_any(counter.name, {"fec", "raw"}))
        continue;
      const std::uint64_t limit = contains(counter.name, "failed")     ? 1
                                  : contains(counter.name, "recovery") ? kManyRecoveries
                                                                       : kManyLinkErrors;
      add(counter.count >= limit ? "nvlink.many_errors" : "nvlink.nonfatal", counter.line);
    }
  }

  const SmiCapture& capture_;
  const SmiGpu& gpu_;
  std::vector<SmiFault>& faults_;
  std::size_t first_;
};

// A few GPUs were likely chosen with -i, and a short last one means that the capture was cut.
bool lacks_gpus(const SmiCapture& capture) {
  const auto attached = capture.host.number(kAttached);
  const std::size_t listed = capture.gpus.size();
  if (!attached || listed >= *attached || listed * 2 <= *attached || !capture.errors.empty()) return false;
  return capture.gpus.back().lines * 10 >= capture.gpus.front().lines * 9;
}

}  // namespace

bool is_baseboard_model(std::string_view model) {
  return contains_any(model, {"SXM", "HBM3", " H20", " H800", " B200", " B300", " GB200", " GB300"}) &&
         !contains_any(model, {"PCIe", "NVL"});
}

std::string_view glyph_of_smi_error(std::string_view text) {
  if (contains_any(text, {"Insufficient Permissions", "blocked by the operating system"})) return "";
  if (contains(text, "device handle")) return "gpu.unreachable";
  if (contains(text, "version mismatch")) return "gpu.driver_mismatch";
  return contains(text, "infoROM") ? "gpu.inforom" : "gpu.no_driver";
}

// In "for GPU6: 0000:C1:00.0: Unknown Error" and "for GPU0000:C1:00.0: Unknown Error".
std::string address_in_smi_error(std::string_view text) {
  for (auto word : split(text, ' ')) {
    if (word.starts_with("GPU")) word.remove_prefix(3);
    if (word.ends_with(':')) word.remove_suffix(1);
    if (const auto address = parse_pci_address(word)) return to_string(*address);
  }
  return "";
}

std::vector<SmiFault> judge_gpus(const SmiCapture& capture) {
  std::vector<SmiFault> faults;
  for (const RecordLine& error : capture.errors) {
    if (const auto glyph = glyph_of_smi_error(error.message); !glyph.empty())
      faults.push_back({glyph, address_in_smi_error(error.message), {error}});
  }
  for (const SmiGpu& gpu : capture.gpus) Judge(capture, gpu, faults).run();
  if (lacks_gpus(capture)) faults.push_back({"gpu.unlisted", "", {capture.host.values.at(kAttached).line}});
  std::ranges::stable_partition(faults,
                                [](const SmiFault& fault) { return fault.glyph == "gpu.unreachable"; });
  return faults;
}

}  // namespace backstay
