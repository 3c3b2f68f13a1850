#include "demo/bmc_wording.h"

#include <algorithm>
#include <array>

namespace backstay::demo {
namespace {

using enum Vendor;
using enum Sensed;

// Severities are the vendors' own, however odd: Dell rates a CPU's internal error as OK.
constexpr auto kWordings = std::to_array<Wording>({
    // The iDRAC message registry, 2.9.
    {kDell, kPowerUp, "SYS1000", "OK", "Audit", "System is turning on."},
    {kDell, kRestart, "SYS1003", "OK", "Audit", "System CPU Resetting."},
    {kDell, kLogin, "USR0030", "OK", "Audit", "Successfully logged in using monitor, from {0} and REDFISH."},
    {kDell, kCorrectedMemory, "MEM0701", "OK", "SystemHealth",
     "Correctable memory errors detected for DIMM_A{0}."},
    {kDell, kCpuError, "CPU0000", "OK", "SystemHealth",
     "Internal error has occurred check for additional logs."},
    {kDell, kThermalTrip, "CPU0001", "Critical", "SystemHealth",
     "CPU {0} has a thermal trip (over-temperature) event."},
    {kDell, kLeak, "LCS0003", "Critical", "SystemHealth", "A large leak is detected on the CPU {0}."},
    {kDell, kInputLost, "PSU0003", "Critical", "SystemHealth",
     "The Power Supply Unit (PSU) {0} is not receiving input power because of issues in PSU or cable "
     "connections."},
    {kDell, kBusFatal, "PCI1318", "Critical", "SystemHealth",
     "A fatal error was detected on a component at bus {0} device 0 function 0."},
    {kDell, kFirmwareUpdated, "SUP0518", "OK", "Updates",
     "Successfully updated the {0} firmware to version {1}."},
    {kDell, kUntrustedDevice, "SPDM0003", "Warning", "SystemHealth",
     "iDRAC is unable to authenticate the device {0} because the signature is not valid."},

    // ipmitool's names for the standard IPMI events.
    {kQuanta, kPowerUp, "", "", "System Boot Initiated Sys Restart", "Initiated by power up"},
    {kQuanta, kRestart, "", "", "System Boot Initiated Sys Restart", "Initiated by warm reset"},
    {kQuanta, kCorrectedMemory, "", "", "Memory DIMM_A{0}", "Correctable ECC"},
    {kQuanta, kCpuError, "", "", "Processor CPU{0} Status", "IERR"},
    {kQuanta, kThermalTrip, "", "", "Processor CPU{0} Status", "Thermal Trip"},
    {kQuanta, kInputLost, "", "", "Power Supply PS{0} Status", "Power Supply AC lost"},
    {kQuanta, kFirmwareUpdated, "", "", "Version Change FW Update", "Firmware or software change detected"},

    // The XClarity Controller's event registry.
    {kLenovo, kPowerUp, "FQXSPPW2008I", "OK", "Power", "Host Power has been turned on."},
    {kLenovo, kLogin, "FQXSPSE4001I", "OK", "System",
     "Remote Login Successful. Login ID: monitor using the standard password from redfish at IP address "
     "{0}."},
    {kLenovo, kCorrectedMemory, "FQXSPMA0001I", "OK", "Memory",
     "Error Detected and Corrected for DIMM {0} on Subsystem System Memory."},
    {kLenovo, kCpuError, "FQXSPPU0003N", "Critical", "Processors", "Processor {0} has Failed with IERR."},
    {kLenovo, kThermalTrip, "FQXSPPU0001N", "Critical", "Processors",
     "An Over-Temperature Condition has been detected on Processor {0}."},
    {kLenovo, kInputLost, "FQXSPPW0006I", "Warning", "Power", "Power Supply {0} has lost input."},
    {kLenovo, kFirmwareUpdated, "FQXSPUP4001I", "OK", "System",
     "Flash of {0} from redfish succeeded for user deploy."},

    // The Integrated Management Log, which records no boots. Its ids are <class>.<code>. For events whose
    // class
    // and code no public capture shows, the id and words are those of the iLOEvents registry.
    {kHpe, kCpuError, "5.3", "Critical", "CPU",
     "Uncorrectable Machine Check Exception (Processor {0}, APIC ID 0x00000040, Bank 0x00000006, "
     "Status 0xBB800000'00000E0B, Address 0x00000000'00000000, Misc 0x00000000'97000000). "},
    {kHpe, kThermalTrip, "iLOEvents.7.3.PowerFailureCpuThermalTrip", "Critical", "Power",
     "The CPU temperature sensor was above the allowed threshold in area: Processor, group: {0} ."},
    {kHpe, kInputLost, "11.82", "Warning", "Power",
     "System Power Supply: Input Power Loss or Unplugged Power Cord, Verify Power Supply Input (Power Supply "
     "{0})"},
    {kHpe, kFirmwareUpdated, "32.2", "OK", "System Revision", "Firmware flashed ({0} {1})"},
    {kHpe, kUntrustedDevice, "iLOEvents.3.7.SecureBootAuthFail", "Warning", "UEFI",
     "Secure Boot Authentication Failure - The image on {0} failed authentication and was not executed."},

    // The health event log. No public capture shows the prefix of a processor event, so those have none.
    {kSupermicro, kPowerUp, "0xA0FFFF", "OK", "", "[PWR-0020] First AC Power on"},
    {kSupermicro, kCorrectedMemory, "0xF0FFFF", "Warning", "Memory", "[ OEM ] Correctable ECC @DIMMA{0}"},
    {kSupermicro, kCpuError, "0xF0FFFF", "Critical", "Processor", "CPU{0} Status, IERR"},
    {kSupermicro, kThermalTrip, "0xF1FFFF", "Critical", "Processor", "CPU{0} Status, Thermal Trip"},
    {kSupermicro, kInputLost, "0xF3FFFF", "Critical", "Power Supply / Converter",
     "[PWR-0003] PS{0} Status, Power Supply input lost (AC/DC)"},
});

}  // namespace

const Wording* find_wording(Vendor vendor, Sensed what) {
  const auto found = std::ranges::find_if(
      kWordings, [&](const Wording& row) { return row.vendor == vendor && row.what == what; });
  return found == kWordings.end() ? nullptr : &*found;
}

}  // namespace backstay::demo
