#include "chaos/gpu_reader.h"

#include <array>
#include <map>
#include <mutex>

#include "base/pci.h"
#include "base/text.h"
#include "gpu/driver_files.h"
#include "gpu/protocol.h"
#include "gpu/source_helper.h"
#include "os/machine.h"

namespace backstay::chaos {
namespace gpu_reader {
namespace {

namespace key = health::gpu;
using health::Reading;

constexpr Duration kHungAfter = std::chrono::seconds(60);

std::vector<std::string> nvml_libraries() { return health::DriverFiles::find("", std::nullopt).libraries; }

Result<std::vector<Reading>> ask(health::SourceHelper& helper, const std::string& address,
                                 std::vector<std::string> libraries, Duration limit) {
  if (libraries.empty()) return fail("its library is not installed");
  libraries.insert(libraries.begin(), {std::string(key::kOnce), address});
  auto answer = helper.read(libraries, wall_clock(), Deadline(limit));
  if (answer.complete) return std::move(answer.readings);
  // Or its late answer would pass for the next reading.
  helper.release();
  return fail("{}", answer.source.text(key::kMessage));
}

bool is_named(const Reading& gpu, std::string_view name) {
  const auto wanted = parse_pci_address(name);
  const auto own = parse_pci_address(gpu.id);
  return gpu.text(key::kIndex) == name || equal_ignoring_case(gpu.text(key::kUuid), name) ||
         (wanted && own && same_device(*wanted, *own));
}

// The helper tells of each Xid only once.
class Engine {
 public:
  Result<Reading> read(const std::string& address, std::string_view uuid, Duration limit) {
    const auto readings = ask(helper_, address, health::dcgm_libraries(""), limit);
    if (!readings) return fail("cannot read DCGM: {}", readings.error().message);
    for (const Reading* xid : of_kind(*readings, key::kXidKind))
      xids_[std::string(xid->text(key::kGpu))] = xid->count(key::kXid).value_or(0);
    for (const Reading* gpu : of_kind(*readings, key::kDcgmKind)) {
      if (gpu->text(key::kUuid) == uuid) return Reading(*gpu).set_count(key::kXid, xids_[gpu->id]);
    }
    return fail("the DCGM engine at {} does not have {}; is it this node's?", address, uuid);
  }

 private:
  health::SourceHelper helper_{"dcgm", {kHungAfter, kHungAfter}};
  std::map<std::string, std::uint64_t> xids_;
};

struct Nvml {
  std::mutex mutex;
  health::SourceHelper helper{"nvml", {kHungAfter, kHungAfter}};
};

struct Sources {
  std::array<Nvml, 2> nvml;
  std::mutex dcgm_mutex;
  std::map<std::string, Engine> engines;
};

// Never destroyed, since a thread may still be reading at exit. The helpers end with this process.
Sources& sources() {
  static auto* const all = new Sources;
  return *all;
}

}  // namespace
}  // namespace gpu_reader

Result<std::vector<health::Reading>> read_nvml(Duration limit, NvmlHelper which) {
  gpu_reader::Nvml& nvml = gpu_reader::sources().nvml.at(static_cast<std::size_t>(which));
  const std::scoped_lock lock(nvml.mutex);
  return gpu_reader::ask(nvml.helper, "", gpu_reader::nvml_libraries(), limit)
      .map_error(
          [](const Error& error) { return Error{"cannot read the GPUs through NVML: " + error.message}; });
}

Result<health::Reading> read_dcgm(const std::string& engine, std::string_view uuid, Duration limit) {
  gpu_reader::Sources& sources = gpu_reader::sources();
  const std::scoped_lock lock(sources.dcgm_mutex);
  return sources.engines[engine].read(engine, uuid, limit);
}

Result<health::Reading> find_gpu(const std::vector<health::Reading>& nvml, std::string_view name) {
  const auto gpus = of_kind(nvml, health::gpu::kKind);
  for (const health::Reading* gpu : gpus) {
    if (!gpu_reader::is_named(*gpu, name)) continue;
    if (gpu->flag(health::gpu::kLost) == true || !gpu->has(health::gpu::kUuid))
      return fail("the driver cannot reach GPU {}", name);
    return *gpu;
  }
  return fail("none of this node's {} has the index, PCI address or UUID \"{}\"", counted(gpus.size(), "GPU"),
              name);
}

std::string lacking_nvml() {
  return gpu_reader::nvml_libraries().empty() ? "needs an NVIDIA GPU and its driver" : "";
}

}  // namespace backstay::chaos
