#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace backstay::demo {

// The BMC of a Quanta machine is read with ipmitool, the others over Redfish.
enum class Vendor { kDell, kQuanta, kLenovo, kHpe, kSupermicro };
inline constexpr std::array<std::string_view, 5> kVendorNames{"Dell", "Quanta", "Lenovo", "HPE",
                                                              "Supermicro"};

// What a BMC notices. Each vendor has its own words for it, or none.
enum class Sensed {
  kPowerUp,
  kRestart,
  kLogin,
  kCorrectedMemory,
  kCpuError,
  kThermalTrip,
  kLeak,
  kInputLost,
  kBusFatal,
  kFirmwareUpdated,
  kUntrustedDevice,
};

struct BmcEvent {
  Time time;  // the true time, whatever the BMC's clock says
  Sensed what;
  std::string part;  // the number of a CPU, DIMM, supply or bus; or the name of a device
  std::string version;
};

struct SyslogLine {
  Time time;
  std::string text;  // "tag: message"
};

// From the kernel's start to a shutdown, a crash or the collection of the logs.
struct Uptime {
  Time boot;
  Time end;
};

// One server: its row of the inventory, and all that happened to it apart from routine syslog lines.
struct Machine {
  std::string host;
  Vendor vendor = Vendor::kDell;
  std::string rack;
  std::string pdu;
  std::string cdu;
  std::string bios;
  std::string bmc_firmware;
  std::string switch_firmware;
  std::string nic_firmware;
  std::string gpu_firmware;
  std::string kernel;
  std::string riser;
  std::string serial;

  std::uint64_t seed = 0;  // of its routine lines, so that their number changes nothing else
  Time syslog_start;       // what came earlier has been rotated away
  std::vector<Uptime> uptimes;
  std::vector<SyslogLine> syslog;
  std::vector<BmcEvent> bmc;
  Duration bmc_clock_error{};
  std::optional<unsigned> dead_gpu_bus;     // still listed, but reads as all ones
  std::optional<unsigned> removed_gpu_bus;  // no longer listed
};

struct LogFile {
  std::string_view name;
  std::string text;
  std::uint64_t events = 0;
};

}  // namespace backstay::demo
