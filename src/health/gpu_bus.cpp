#include "health/gpu_bus.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/pci.h"
#include "base/text.h"
#include "base/words.h"
#include "gpu/keys.h"

namespace backstay::health::gpu {
namespace {

constexpr std::string_view kDevices = "/sys/bus/pci/devices";
constexpr std::array kContainerMarks{"/.dockerenv", "/run/.containerenv", "/.singularity.d",
                                     "/run/secrets/kubernetes.io", "/run/systemd/container"};

class BusSensor final : public Sensor {
 public:
  explicit BusSensor(SystemFiles files) : files_(std::move(files)) {}

  Result<Sensed> read(const Turn& turn) override {
    if (auto names = files_.list(kDevices); names != names_) {
      names_ = std::move(names);
      devices_.clear();
      for (const std::string& name : names_) identify(fmt::format("{}/{}", kDevices, name), name);
    }
    Sensed sensed;
    std::size_t driven = 0;
    for (const auto& [folder, device] : devices_) {
      Reading& reading = sensed.now.emplace_back(device);
      const std::string driver = files_.link(folder + "/driver");
      reading.set(kBoundTo, last_name(driver)).time = turn.now;
      if (reading.text(kBoundTo) == "nvidia") ++driven;
    }
    if (driven > 0 && may_see_fewer_than(driven)) {
      for (Reading& reading : sensed.now) reading.set_flag(kConfined, true);
    }
    return sensed;
  }

 private:
  void identify(const std::string& folder, const std::string& name) {
    const auto address = parse_pci_address(name);
    if (!address || files_.text(folder + "/vendor") != "0x10de") return;
    const std::string device_class = files_.text(folder + "/class").value_or("");
    const bool is_switch = device_class.starts_with("0x0680");
    const bool is_virtual = !files_.link(folder + "/physfn").empty();
    if ((!is_switch && !device_class.starts_with("0x03")) || is_virtual) return;
    Reading reading{.kind = std::string(kBusKind), .id = to_string(*address)};
    if (std::ranges::any_of(devices_, [&](const auto& known) { return known.second.id == reading.id; }))
      return;
    reading.set_flag(kIsSwitch, is_switch).set(kPciDevice, files_.text(folder + "/device").value_or(""));
    devices_.emplace(folder, std::move(reading));
  }

  // Slurm hides GPUs by a cgroup's rules, which cannot be read. A container lacks their device files.
  bool may_see_fewer_than(std::size_t gpus) const {
    const std::string cgroup = files_.text("/proc/self/cgroup").value_or("");
    if (contains(cgroup, "/job_") || contains(cgroup, "/step_")) return true;
    const bool in_container =
        contains(cgroup, "kubepods") ||
        files_.text("/proc/2/comm").value_or(files_.is_copy() ? "kthreadd" : "") != "kthreadd" ||
        std::ranges::any_of(kContainerMarks, [&](const char* mark) { return files_.exists(mark); });
    const auto is_gpu = [](const std::string& name) {
      return name.starts_with("nvidia") && parse_u64(name.substr(6));
    };
    return in_container && std::cmp_less(std::ranges::count_if(files_.list("/dev"), is_gpu), gpus);
  }

  SystemFiles files_;
  std::vector<std::string> names_;
  std::map<std::string, Reading> devices_;  // by folder
};

}  // namespace

std::unique_ptr<Sensor> make_bus_sensor(const SensorSetup& setup) {
  return setup.inputs.files ? std::make_unique<BusSensor>(*setup.inputs.files) : nullptr;
}

std::vector<const Reading*> gpus_on_bus(const Readings& readings) {
  auto devices = readings.all(kBusKind);
  std::erase_if(devices, [](const Reading* device) { return device->flag(kIsSwitch) == true; });
  return devices;
}

bool is_confined(const Readings& readings) {
  return std::ranges::any_of(readings.all(kBusKind),
                             [](const Reading* device) { return device->flag(kConfined) == true; });
}

}  // namespace backstay::health::gpu
