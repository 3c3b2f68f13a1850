#pragma once

#include "gpu/vendor_function.h"

// The part of NVML's interface that we use. tests/stand_ins/nvml_declarations.inc holds each line against
// NVIDIA's header.
namespace backstay::health::nvml {

using Device = struct DeviceHandle*;
using EventSet = struct EventSetHandle*;
using Wide = unsigned long long;

enum Status : int {
  kSuccess = 0,
  kInvalidArgument = 2,
  kNotSupported = 3,
  kNoPermission = 4,
  kNotFound = 6,
  kInsufficientSize = 7,
  kInsufficientPower = 8,
  kDriverNotLoaded = 9,
  kTimeout = 10,
  kInterruptTrouble = 11,
  kFunctionNotFound = 13,
  kCorruptInforom = 14,
  kGpuIsLost = 15,
  kResetRequired = 16,
  kBlockedBySystem = 17,
  kLibraryMismatch = 18,
  kNoData = 21,
  kNoEccOnVgpu = 22,
  kStructMismatch = 25,
  kDeprecated = 26,
  kNotReady = 27,
  kGpuNotFound = 28,
  kUnknownError = 999,
};

enum Field : unsigned {
  kFieldEccEnabled = 1,
  kFieldEccCorrected = 3,
  kFieldEccUncorrected = 4,
  kFieldEccUncorrectedEver = 6,
  kFieldRetiredSingleBit = 29,
  kFieldRetiredDoubleBit = 30,
  kFieldRetirementPending = 31,
  kFieldAllLinksCrc = 38,
  kFieldAllLinksReplays = 52,
  kFieldAllLinksRecoveries = 59,
  kFieldMemoryTemperature = 82,
  kFieldLinkCount = 91,
  kFieldPcieReplays = 94,
  kFieldRemappedCorrectable = 142,
  kFieldRemappedUncorrectable = 143,
  kFieldRemapPending = 144,
  kFieldRemapFailed = 145,
  kFieldLinkReplays = 161,
  kFieldLinkRecoveries = 162,
  kFieldLinkCrc = 163,
  kFieldLinkState = 165,
  kFieldSlowdownMargin = 194,
  kFieldPcieSentBytes = 197,
  kFieldPcieReceivedBytes = 198,
  kFieldLinkReceiveErrors = 208,
  kFieldLinkRecoveryEvents = 215,
  kFieldResetRequired = 226,
  kFieldRecoveryAction = 230,
  kFieldSoftThermalNs = 269,
  kFieldThermalNs = 270,
  kFieldPowerBrakeNs = 271,
};

enum ValueType : unsigned { kDouble, kUnsigned, kUnsignedLong, kWide, kSignedWide, kSigned, kUnsignedShort };

enum Event : Wide {
  kEventDoubleBit = 0x2,
  kEventXid = 0x8,
  kEventRetirement = 0x400,
  kEventRetirementFailed = 0x800,
  kEventFatalPoison = 0x2000,
  kEventUnavailable = 0x4000,
  kEventRecoveryAction = 0x8000,
};

inline constexpr unsigned kGpuSensor = 0;
inline constexpr unsigned kSlowdownThreshold = 1;
inline constexpr unsigned kMemoryThreshold = 2;
inline constexpr unsigned kGpuThreshold = 3;
inline constexpr unsigned kSmClock = 1;
inline constexpr unsigned kPcieSent = 0;
inline constexpr unsigned kPcieReceived = 1;
inline constexpr unsigned kMostLinks = 36;
inline constexpr unsigned kLinkInactive = 0;
inline constexpr unsigned kLinkWithoutTraffic = 3;
inline constexpr unsigned kUnknownPerformanceState = 32;
inline constexpr unsigned kFabricComplete = 3;
inline constexpr unsigned kTextBytes = 96;
inline constexpr unsigned kNoInstance = 0xffffffff;

// Where each answer lies in the fabric's health mask. The first four have two bits, in which 1 means yes.
inline constexpr unsigned kShiftDegradedBandwidth = 0;
inline constexpr unsigned kShiftRouteRecovery = 2;
inline constexpr unsigned kShiftRouteUnhealthy = 4;
inline constexpr unsigned kShiftAccessTimeout = 6;
inline constexpr unsigned kShiftConfiguration = 8;  // four bits; above 1 it is wrong

struct PciInfo {
  char short_bus_id[16];
  unsigned domain, bus, device, device_id, subsystem_id;
  char bus_id[32];
};

struct Utilization {
  unsigned gpu, memory;
};

struct Memory {
  Wide total, free, used;
};

struct MemoryV2 {
  unsigned version = struct_version<MemoryV2>(2);
  Wide total, reserved, free, used;
};

struct Process {
  unsigned pid;
  Wide memory_bytes;
  unsigned gpu_instance, compute_instance;
};

struct ProcessV1 {
  unsigned pid;
  Wide memory_bytes;
};

struct FieldValue {
  unsigned field, scope;
  long long time_us, latency_us;
  unsigned type;
  int status;
  Wide bits;  // a union, read by `type`
};

struct EventData {
  Device device;
  Wide type, data;
  unsigned gpu_instance, compute_instance;
};

struct FabricV1 {
  unsigned char cluster[16];
  int status;
  unsigned clique;
  unsigned char state;
};

struct FabricV2 {
  unsigned version = struct_version<FabricV2>(2);
  unsigned char cluster[16];
  int status;
  unsigned clique;
  unsigned char state;
  unsigned health_mask;
};

struct SramStatus {
  unsigned version = struct_version<SramStatus>(1);
  Wide counts[11];
  unsigned threshold_exceeded;
};

struct Temperature {
  unsigned version = struct_version<Temperature>(1);
  unsigned sensor = kGpuSensor;
  int degrees;
};

struct Margin {
  unsigned version = struct_version<Margin>(1);
  int degrees;
};

// How many banks have that share of their spare rows left.
struct SpareRows {
  unsigned all, high, partial, low, none;
};

struct RepairStatus {
  unsigned version = struct_version<RepairStatus>(1);
  unsigned channel_pending, tpc_pending;
};

// Our name, NVIDIA's, and the parameters. An enumeration is passed as unsigned.
// clang-format off
#define BACKSTAY_NVML_FUNCTIONS(X) \
  X(kInit, nvmlInit_v2) \
  X(kShutdown, nvmlShutdown) \
  X(kGetDriverVersion, nvmlSystemGetDriverVersion, char*, unsigned) \
  X(kGetCount, nvmlDeviceGetCount_v2, unsigned*) \
  X(kGetHandle, nvmlDeviceGetHandleByIndex_v2, unsigned, Device*) \
  X(kGetPciInfo, nvmlDeviceGetPciInfo_v3, Device, PciInfo*) \
  X(kGetUuid, nvmlDeviceGetUUID, Device, char*, unsigned) \
  X(kGetName, nvmlDeviceGetName, Device, char*, unsigned) \
  X(kGetVbios, nvmlDeviceGetVbiosVersion, Device, char*, unsigned) \
  X(kGetMinor, nvmlDeviceGetMinorNumber, Device, unsigned*) \
  X(kGetFields, nvmlDeviceGetFieldValues, Device, int, FieldValue*) \
  X(kGetPerformanceState, nvmlDeviceGetPerformanceState, Device, unsigned*) \
  X(kGetUtilization, nvmlDeviceGetUtilizationRates, Device, Utilization*) \
  X(kGetMemory, nvmlDeviceGetMemoryInfo, Device, Memory*) \
  X(kGetMemoryV2, nvmlDeviceGetMemoryInfo_v2, Device, MemoryV2*) \
  X(kGetPower, nvmlDeviceGetPowerUsage, Device, unsigned*) \
  X(kGetPowerLimit, nvmlDeviceGetEnforcedPowerLimit, Device, unsigned*) \
  X(kGetClock, nvmlDeviceGetClockInfo, Device, unsigned, unsigned*) \
  X(kGetMaxClock, nvmlDeviceGetMaxClockInfo, Device, unsigned, unsigned*) \
  X(kGetClockReasons, nvmlDeviceGetCurrentClocksEventReasons, Device, Wide*) \
  X(kGetThrottleReasons, nvmlDeviceGetCurrentClocksThrottleReasons, Device, Wide*) \
  X(kGetTemperature, nvmlDeviceGetTemperature, Device, unsigned, unsigned*) \
  X(kGetTemperatureV, nvmlDeviceGetTemperatureV, Device, Temperature*) \
  X(kGetThreshold, nvmlDeviceGetTemperatureThreshold, Device, unsigned, unsigned*) \
  X(kGetMargin, nvmlDeviceGetMarginTemperature, Device, Margin*) \
  X(kGetSramStatus, nvmlDeviceGetSramEccErrorStatus, Device, SramStatus*) \
  X(kGetRepairStatus, nvmlDeviceGetRepairStatus, Device, RepairStatus*) \
  X(kGetSpareRows, nvmlDeviceGetRowRemapperHistogram, Device, SpareRows*) \
  X(kValidateInforom, nvmlDeviceValidateInforom, Device) \
  X(kGetPcieWidth, nvmlDeviceGetCurrPcieLinkWidth, Device, unsigned*) \
  X(kGetMaxPcieWidth, nvmlDeviceGetMaxPcieLinkWidth, Device, unsigned*) \
  X(kGetPcieGeneration, nvmlDeviceGetCurrPcieLinkGeneration, Device, unsigned*) \
  X(kGetMaxPcieGeneration, nvmlDeviceGetMaxPcieLinkGeneration, Device, unsigned*) \
  X(kGetPcieThroughput, nvmlDeviceGetPcieThroughput, Device, unsigned, unsigned*) \
  X(kGetLinkState, nvmlDeviceGetNvLinkState, Device, unsigned, unsigned*) \
  X(kGetFabricV1, nvmlDeviceGetGpuFabricInfo, Device, FabricV1*) \
  X(kGetFabricV2, nvmlDeviceGetGpuFabricInfoV, Device, FabricV2*) \
  X(kGetProcessesV1, nvmlDeviceGetComputeRunningProcesses, Device, unsigned*, ProcessV1*) \
  X(kGetProcessesV2, nvmlDeviceGetComputeRunningProcesses_v2, Device, unsigned*, Process*) \
  X(kGetProcessesV3, nvmlDeviceGetComputeRunningProcesses_v3, Device, unsigned*, Process*) \
  X(kGetMigMode, nvmlDeviceGetMigMode, Device, unsigned*, unsigned*) \
  X(kGetMigSlots, nvmlDeviceGetMaxMigDeviceCount, Device, unsigned*) \
  X(kGetMigHandle, nvmlDeviceGetMigDeviceHandleByIndex, Device, unsigned, Device*) \
  X(kGetInstance, nvmlDeviceGetGpuInstanceId, Device, unsigned*) \
  X(kCreateEventSet, nvmlEventSetCreate, EventSet*) \
  X(kFreeEventSet, nvmlEventSetFree, EventSet) \
  X(kGetSupportedEvents, nvmlDeviceGetSupportedEventTypes, Device, Wide*) \
  X(kRegisterEvents, nvmlDeviceRegisterEvents, Device, Wide, EventSet) \
  X(kWaitForEvent, nvmlEventSetWait_v2, EventSet, EventData*, unsigned)
// clang-format on

#define BACKSTAY_DECLARE(ours, theirs, ...) inline constexpr VendorFunction<__VA_ARGS__> ours{#theirs};
BACKSTAY_NVML_FUNCTIONS(BACKSTAY_DECLARE)
#undef BACKSTAY_DECLARE

}  // namespace backstay::health::nvml
