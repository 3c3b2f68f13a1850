// Compiled by check_declarations.sh alone, since it needs NVIDIA's header.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <cstddef>
#include <type_traits>

#include "gpu/nvml_api.h"

namespace backstay::health::nvml {

// NVIDIA's type as we spell it.
template <typename Theirs>
struct Spelled {
  using Type = std::conditional_t<std::is_enum_v<Theirs>, unsigned, Theirs>;
};
template <typename Theirs>
struct Spelled<Theirs*> {
  using Type = typename Spelled<Theirs>::Type*;
};

#define SPELLED(ours, theirs) \
  template <>                 \
  struct Spelled<theirs> {    \
    using Type = ours;        \
  }
#define STRUCT(ours, theirs) \
  SPELLED(ours, theirs);     \
  static_assert(sizeof(ours) == sizeof(theirs) && alignof(ours) == alignof(theirs))
#define MEMBER(ours, our_member, theirs, their_member)                          \
  static_assert(offsetof(ours, our_member) == offsetof(theirs, their_member) && \
                sizeof(ours::our_member) == sizeof(theirs::their_member))
#define SAME(ours, theirs) static_assert(static_cast<long long>(ours) == static_cast<long long>(theirs))

SPELLED(Device, nvmlDevice_t);
SPELLED(EventSet, nvmlEventSet_t);
// The function is declared with the newest version, and takes any.
SPELLED(FabricV2, nvmlGpuFabricInfo_v3_t);

STRUCT(PciInfo, nvmlPciInfo_t);
MEMBER(PciInfo, bus_id, nvmlPciInfo_t, busId);
STRUCT(Utilization, nvmlUtilization_t);
MEMBER(Utilization, gpu, nvmlUtilization_t, gpu);
STRUCT(Memory, nvmlMemory_t);
MEMBER(Memory, total, nvmlMemory_t, total);
MEMBER(Memory, used, nvmlMemory_t, used);
STRUCT(MemoryV2, nvmlMemory_v2_t);
MEMBER(MemoryV2, version, nvmlMemory_v2_t, version);
MEMBER(MemoryV2, total, nvmlMemory_v2_t, total);
MEMBER(MemoryV2, used, nvmlMemory_v2_t, used);
STRUCT(Process, nvmlProcessInfo_t);
MEMBER(Process, pid, nvmlProcessInfo_t, pid);
MEMBER(Process, gpu_instance, nvmlProcessInfo_t, gpuInstanceId);
STRUCT(ProcessV1, nvmlProcessInfo_v1_t);
MEMBER(ProcessV1, pid, nvmlProcessInfo_v1_t, pid);
STRUCT(FieldValue, nvmlFieldValue_t);
MEMBER(FieldValue, field, nvmlFieldValue_t, fieldId);
MEMBER(FieldValue, scope, nvmlFieldValue_t, scopeId);
MEMBER(FieldValue, type, nvmlFieldValue_t, valueType);
MEMBER(FieldValue, status, nvmlFieldValue_t, nvmlReturn);
MEMBER(FieldValue, bits, nvmlFieldValue_t, value);
STRUCT(EventData, nvmlEventData_t);
MEMBER(EventData, device, nvmlEventData_t, device);
MEMBER(EventData, type, nvmlEventData_t, eventType);
MEMBER(EventData, data, nvmlEventData_t, eventData);
STRUCT(FabricV1, nvmlGpuFabricInfo_t);
MEMBER(FabricV1, status, nvmlGpuFabricInfo_t, status);
MEMBER(FabricV1, state, nvmlGpuFabricInfo_t, state);
STRUCT(FabricV2, nvmlGpuFabricInfo_v2_t);
MEMBER(FabricV2, version, nvmlGpuFabricInfo_v2_t, version);
MEMBER(FabricV2, status, nvmlGpuFabricInfo_v2_t, status);
MEMBER(FabricV2, state, nvmlGpuFabricInfo_v2_t, state);
MEMBER(FabricV2, health_mask, nvmlGpuFabricInfo_v2_t, healthMask);
STRUCT(SramStatus, nvmlEccSramErrorStatus_v1_t);
MEMBER(SramStatus, version, nvmlEccSramErrorStatus_v1_t, version);
MEMBER(SramStatus, threshold_exceeded, nvmlEccSramErrorStatus_v1_t, bThresholdExceeded);
STRUCT(Temperature, nvmlTemperature_v1_t);
MEMBER(Temperature, version, nvmlTemperature_v1_t, version);
MEMBER(Temperature, sensor, nvmlTemperature_v1_t, sensorType);
MEMBER(Temperature, degrees, nvmlTemperature_v1_t, temperature);
STRUCT(Margin, nvmlMarginTemperature_v1_t);
MEMBER(Margin, version, nvmlMarginTemperature_v1_t, version);
MEMBER(Margin, degrees, nvmlMarginTemperature_v1_t, marginTemperature);
STRUCT(RepairStatus, nvmlRepairStatus_v1_t);
MEMBER(RepairStatus, version, nvmlRepairStatus_v1_t, version);
MEMBER(RepairStatus, channel_pending, nvmlRepairStatus_v1_t, bChannelRepairPending);
MEMBER(RepairStatus, tpc_pending, nvmlRepairStatus_v1_t, bTpcRepairPending);
STRUCT(SpareRows, nvmlRowRemapperHistogramValues_t);
MEMBER(SpareRows, none, nvmlRowRemapperHistogramValues_t, none);

template <typename... Ours, typename... Theirs>
constexpr bool agree(VendorFunction<Ours...>, nvmlReturn_t (*)(Theirs...)) {
  return std::is_same_v<void(Ours...), void(typename Spelled<Theirs>::Type...)>;
}

static_assert(sizeof(nvmlReturn_t) == sizeof(int));
#define FUNCTION(ours, theirs, ...) static_assert(agree(ours, theirs), #theirs);
BACKSTAY_NVML_FUNCTIONS(FUNCTION)

SAME(kSuccess, NVML_SUCCESS);
SAME(kInvalidArgument, NVML_ERROR_INVALID_ARGUMENT);
SAME(kNotSupported, NVML_ERROR_NOT_SUPPORTED);
SAME(kNoPermission, NVML_ERROR_NO_PERMISSION);
SAME(kNotFound, NVML_ERROR_NOT_FOUND);
SAME(kInsufficientSize, NVML_ERROR_INSUFFICIENT_SIZE);
SAME(kInsufficientPower, NVML_ERROR_INSUFFICIENT_POWER);
SAME(kDriverNotLoaded, NVML_ERROR_DRIVER_NOT_LOADED);
SAME(kTimeout, NVML_ERROR_TIMEOUT);
SAME(kInterruptTrouble, NVML_ERROR_IRQ_ISSUE);
SAME(kFunctionNotFound, NVML_ERROR_FUNCTION_NOT_FOUND);
SAME(kCorruptInforom, NVML_ERROR_CORRUPTED_INFOROM);
SAME(kGpuIsLost, NVML_ERROR_GPU_IS_LOST);
SAME(kResetRequired, NVML_ERROR_RESET_REQUIRED);
SAME(kBlockedBySystem, NVML_ERROR_OPERATING_SYSTEM);
SAME(kLibraryMismatch, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
SAME(kNoData, NVML_ERROR_NO_DATA);
SAME(kNoEccOnVgpu, NVML_ERROR_VGPU_ECC_NOT_SUPPORTED);
SAME(kStructMismatch, NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
SAME(kDeprecated, NVML_ERROR_DEPRECATED);
SAME(kNotReady, NVML_ERROR_NOT_READY);
SAME(kGpuNotFound, NVML_ERROR_GPU_NOT_FOUND);
SAME(kUnknownError, NVML_ERROR_UNKNOWN);

SAME(kFieldEccEnabled, NVML_FI_DEV_ECC_CURRENT);
SAME(kFieldEccCorrected, NVML_FI_DEV_ECC_SBE_VOL_TOTAL);
SAME(kFieldEccUncorrected, NVML_FI_DEV_ECC_DBE_VOL_TOTAL);
SAME(kFieldEccUncorrectedEver, NVML_FI_DEV_ECC_DBE_AGG_TOTAL);
SAME(kFieldRetiredSingleBit, NVML_FI_DEV_RETIRED_SBE);
SAME(kFieldRetiredDoubleBit, NVML_FI_DEV_RETIRED_DBE);
SAME(kFieldRetirementPending, NVML_FI_DEV_RETIRED_PENDING);
SAME(kFieldAllLinksCrc, NVML_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL);
SAME(kFieldAllLinksReplays, NVML_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL);
SAME(kFieldAllLinksRecoveries, NVML_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL);
SAME(kFieldMemoryTemperature, NVML_FI_DEV_MEMORY_TEMP);
SAME(kFieldLinkCount, NVML_FI_DEV_NVLINK_LINK_COUNT);
SAME(kFieldPcieReplays, NVML_FI_DEV_PCIE_REPLAY_COUNTER);
SAME(kFieldRemappedCorrectable, NVML_FI_DEV_REMAPPED_COR);
SAME(kFieldRemappedUncorrectable, NVML_FI_DEV_REMAPPED_UNC);
SAME(kFieldRemapPending, NVML_FI_DEV_REMAPPED_PENDING);
SAME(kFieldRemapFailed, NVML_FI_DEV_REMAPPED_FAILURE);
SAME(kFieldLinkReplays, NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY);
SAME(kFieldLinkRecoveries, NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY);
SAME(kFieldLinkCrc, NVML_FI_DEV_NVLINK_ERROR_DL_CRC);
SAME(kFieldLinkState, NVML_FI_DEV_NVLINK_GET_STATE);
SAME(kFieldSlowdownMargin, NVML_FI_DEV_TEMPERATURE_SLOWDOWN_TLIMIT);
SAME(kFieldPcieSentBytes, NVML_FI_DEV_PCIE_COUNT_TX_BYTES);
SAME(kFieldPcieReceivedBytes, NVML_FI_DEV_PCIE_COUNT_RX_BYTES);
SAME(kFieldLinkReceiveErrors, NVML_FI_DEV_NVLINK_COUNT_RCV_ERRORS);
SAME(kFieldLinkRecoveryEvents, NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS);
SAME(kFieldResetRequired, NVML_FI_DEV_RESET_STATUS);
SAME(kFieldRecoveryAction, NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);
SAME(kFieldSoftThermalNs, NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN);
SAME(kFieldThermalNs, NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN);
SAME(kFieldPowerBrakeNs, NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN);

SAME(kDouble, NVML_VALUE_TYPE_DOUBLE);
SAME(kUnsigned, NVML_VALUE_TYPE_UNSIGNED_INT);
SAME(kUnsignedLong, NVML_VALUE_TYPE_UNSIGNED_LONG);
SAME(kWide, NVML_VALUE_TYPE_UNSIGNED_LONG_LONG);
SAME(kSignedWide, NVML_VALUE_TYPE_SIGNED_LONG_LONG);
SAME(kSigned, NVML_VALUE_TYPE_SIGNED_INT);
SAME(kUnsignedShort, NVML_VALUE_TYPE_UNSIGNED_SHORT);

SAME(kEventDoubleBit, nvmlEventTypeDoubleBitEccError);
SAME(kEventXid, nvmlEventTypeXidCriticalError);
SAME(kEventRetirement, nvmlEventTypeDramRetirementEvent);
SAME(kEventRetirementFailed, nvmlEventTypeDramRetirementFailure);
SAME(kEventFatalPoison, nvmlEventTypeFatalPoisonError);
SAME(kEventUnavailable, nvmlEventTypeGpuUnavailableError);
SAME(kEventRecoveryAction, nvmlEventTypeGpuRecoveryAction);

SAME(kGpuSensor, NVML_TEMPERATURE_GPU);
SAME(kSlowdownThreshold, NVML_TEMPERATURE_THRESHOLD_SLOWDOWN);
SAME(kMemoryThreshold, NVML_TEMPERATURE_THRESHOLD_MEM_MAX);
SAME(kGpuThreshold, NVML_TEMPERATURE_THRESHOLD_GPU_MAX);
SAME(kSmClock, NVML_CLOCK_SM);
SAME(kPcieSent, NVML_PCIE_UTIL_TX_BYTES);
SAME(kPcieReceived, NVML_PCIE_UTIL_RX_BYTES);
SAME(kMostLinks, NVML_NVLINK_MAX_LINKS);
SAME(kLinkInactive, NVML_NVLINK_STATE_INACTIVE);
SAME(kLinkInactive, NVML_FEATURE_DISABLED);
SAME(kLinkWithoutTraffic, NVML_NVLINK_STATE_ACTIVE_TRAFFIC_DISABLED);
SAME(kUnknownPerformanceState, NVML_PSTATE_UNKNOWN);
SAME(kFabricComplete, NVML_GPU_FABRIC_STATE_COMPLETED);
SAME(kTextBytes, NVML_DEVICE_UUID_V2_BUFFER_SIZE);
SAME(kTextBytes, NVML_DEVICE_NAME_V2_BUFFER_SIZE);
SAME(kShiftDegradedBandwidth, NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_DEGRADED_BW);
SAME(kShiftRouteRecovery, NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_RECOVERY);
SAME(kShiftRouteUnhealthy, NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_UNHEALTHY);
SAME(kShiftAccessTimeout, NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_ACCESS_TIMEOUT_RECOVERY);
SAME(kShiftConfiguration, NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_INCORRECT_CONFIGURATION);
SAME(1, NVML_GPU_FABRIC_HEALTH_MASK_DEGRADED_BW_TRUE);
SAME(1, NVML_GPU_FABRIC_HEALTH_MASK_ROUTE_RECOVERY_TRUE);
SAME(1, NVML_GPU_FABRIC_HEALTH_MASK_ROUTE_UNHEALTHY_TRUE);
SAME(1, NVML_GPU_FABRIC_HEALTH_MASK_ACCESS_TIMEOUT_RECOVERY_TRUE);
SAME(1, NVML_GPU_FABRIC_HEALTH_MASK_INCORRECT_CONFIGURATION_NONE);

SAME(MemoryV2{}.version, nvmlMemory_v2);
SAME(FabricV2{}.version, nvmlGpuFabricInfo_v2);
SAME(SramStatus{}.version, nvmlEccSramErrorStatus_v1);
SAME(Temperature{}.version, nvmlTemperature_v1);
SAME(Margin{}.version, nvmlMarginTemperature_v1);
SAME(RepairStatus{}.version, nvmlRepairStatus_v1);

}  // namespace backstay::health::nvml
