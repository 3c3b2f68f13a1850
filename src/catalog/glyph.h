#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace backstay {

enum class Category {
  kGpuOffBus,
  kGpuMemory,
  kGpuFirmware,
  kGpuThermal,
  kNvlink,
  kPcie,
  kCpu,
  kHostMemory,
  kPower,
  kCooling,
  kFabric,
  kStorage,
  kAttestation,
  kGpuOom,
  kHostOom,
  kNumerics,
  kApplication,
  kUnknown
};
enum class Role { kCause, kSymptom, kContext };
enum class Severity { kInfo, kWarning, kError, kFatal };
// What a line is about. Only what concerns a host is judged as that host's fault.
enum class Subject { kHost, kJob, kFabric };

// Each in the order of its enum.
inline constexpr std::array<std::string_view, 18> kCategoryNames{
    "gpu-off-bus", "gpu-memory",  "gpu-firmware", "gpu-thermal", "nvlink",      "pcie",
    "cpu",         "host-memory", "power",        "cooling",     "fabric",      "storage",
    "attestation", "gpu-oom",     "host-oom",     "numerics",    "application", "unknown"};
inline constexpr std::array<std::string_view, 3> kRoleNames{"cause", "symptom", "context"};
inline constexpr std::array<std::string_view, 4> kSeverityNames{"info", "warning", "error", "fatal"};
inline constexpr std::array<std::string_view, 3> kSubjectNames{"host", "job", "fabric"};

std::string_view to_string(Category category);
std::string_view to_string(Role role);
std::string_view to_string(Severity severity);
std::optional<Category> parse_category(std::string_view name);

// One meaning, whichever vendor or layer said it.
struct Glyph {
  std::string name;  // "gpu.off_bus"
  Category category = Category::kUnknown;
  Subject subject = Subject::kHost;
  Role role = Role::kContext;
  Severity severity = Severity::kInfo;
  std::optional<bool> hardware;  // nothing: this alone does not settle it
  std::uint64_t limit = 0;  // warnings only: this many on one component in a day open an incident; 0 = never
  bool stops_host = false;  // the host goes down with it
  std::string summary;      // a lower-case clause without a full stop: "a GPU fell off the PCIe bus"
  std::string action;       // full sentences
};

// By name. A glyph never moves once it is in here.
using Glyphs = std::map<std::string, Glyph, std::less<>>;

// For a name that our own code or tables give. If there is no such glyph that is our bug, and this aborts.
const Glyph* built_in_glyph(const Glyphs& glyphs, std::string_view name);

}  // namespace backstay
