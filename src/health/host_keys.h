#pragma once

#include <string_view>

// The names in readings of the host. A flag is 1 or 0.
namespace backstay::health::host {

using Key = std::string_view;

// One, with the id "pci".
inline constexpr Key kBusKind = "pci_bus";
inline constexpr Key kBusId = "pci";
inline constexpr Key kFunctions = "functions";  // counts: of all that is listed
inline constexpr Key kWithAer = "with_aer";
inline constexpr Key kNoConfig = "no_config";  // flag: a copy that has no function's config file
inline constexpr Key kRoster = "roster";       // the endpoints that should stay: "ADDRESS=ROLE ADDRESS=ROLE"
inline constexpr Key kVirtual = "virtual";     // flag: this is a virtual machine
inline constexpr Key kArmIommu = "arm_iommu";  // flag: Grace, or another with an SMMU

// A PCI function that jobs depend on, or that has errors. The id is its full address: "0000:9b:00.0".
inline constexpr Key kPciKind = "pci_device";
inline constexpr Key kRole = "role";  // one of these:
inline constexpr Key kGpuRole = "gpu";
inline constexpr Key kNvswitchRole = "nvswitch";
inline constexpr Key kNicRole = "rdma_nic";
inline constexpr Key kBridgeRole = "bridge";  // above one of those three
inline constexpr Key kOtherRole = "other";
inline constexpr Key kPresence = "presence";  // absent for what is not watched, else one of these:
inline constexpr Key kListed = "listed";      // not asked, since it sleeps or a copy lacks its config file
inline constexpr Key kAnswers = "answers";
inline constexpr Key kSilent = "silent";
inline constexpr Key kGone = "gone";
inline constexpr Key kLastSeen = "last_seen";  // a time, if it is gone
inline constexpr Key kFatal = "fatal";         // these count errors since boot, of memory too
inline constexpr Key kUncorrected = "uncorrected";
inline constexpr Key kCorrected = "corrected";
inline constexpr Key kErrorKinds = "error_kinds";  // of those not corrected: "CmpltTO, TLP"
inline constexpr Key kLastError = "last_error";    // when their count was first seen as it is now
inline constexpr Key kWidth = "width";
inline constexpr Key kFullWidth = "full_width";    // the most that both ends of the link can do
inline constexpr Key kAcsControl = "acs_control";  // of a switch port between a GPU and a peer; 0 with no ACS
inline constexpr Key kIommuDomain = "iommu_domain";  // of a GPU: "identity", "DMA", "DMA-FQ", "none"

// One, with the id "host". It has kVirtual too.
inline constexpr Key kMachineKind = "machine";
inline constexpr Key kMachineId = "host";
inline constexpr Key kCores = "cores_online";
inline constexpr Key kMemoryTotal = "memory_total_bytes";
inline constexpr Key kMemoryCorrupted = "memory_corrupted_bytes";  // with kLastError
inline constexpr Key kKernel = "kernel";
inline constexpr Key kClockSynchronised = "clock_synchronised";  // flag
inline constexpr Key kClockError = "clock_error_us";
inline constexpr Key kGpuDriver = "gpu_driver";  // absent if it is not loaded, else one of these:
inline constexpr Key kOpenDriver = "open";
inline constexpr Key kClosedDriver = "proprietary";
inline constexpr Key kSomeDriver = "loaded";
inline constexpr Key kPeerModule = "peer_module";    // its name, if one is loaded
inline constexpr Key kActivePorts = "active_ports";  // counts: of any RDMA device
inline constexpr Key kMlxInfinibandPorts = "mlx_infiniband_ports";
inline constexpr Key kMlxFastRocePorts = "mlx_fast_roce_ports";  // of 100 Gb/s or more

// A process whose limits jobs inherit. The id is "slurmd", "containerd", "crio" or kOwnProcess.
inline constexpr Key kLauncherKind = "launcher";
inline constexpr Key kOwnProcess = "this process";
inline constexpr Key kMemlock = "memlock_bytes";  // or "unlimited"
inline constexpr Key kMayLockAll = "ipc_lock";    // flag: it has CAP_IPC_LOCK

// A memory controller ("mc0"), with kUncorrected, kCorrected and kLastError; or one of its modules that has
// errors ("mc0/dimm3"). A controller counts only what no module does.
inline constexpr Key kMemoryKind = "memory_errors";
inline constexpr Key kLabel = "label";

// An NVMe controller, a SCSI disk or an md array: "nvme0", "sda", "md0".
inline constexpr Key kDriveKind = "drive";
inline constexpr Key kArrayKind = "md_array";
inline constexpr Key kState = "state";
inline constexpr Key kRemote = "remote";  // flag: one path to storage over a network
inline constexpr Key kMissingMembers = "missing_members";
inline constexpr Key kSyncAction = "sync_action";

// One, with the id "mounts". Its error under kMountCount says why there is no table.
inline constexpr Key kMountTableKind = "mount_table";
inline constexpr Key kMountTableId = "mounts";
inline constexpr Key kMountCount = "mounts";
inline constexpr Key kLeftOut = "left_out";  // for being too many

// The id is the mount point.
inline constexpr Key kMountKind = "mount";
inline constexpr Key kType = "type";  // absent if it is expected and not mounted
inline constexpr Key kSource = "source";
inline constexpr Key kShared = "shared";                    // flag: a network or FUSE file system
inline constexpr Key kReadOnly = "read_only";               // flag
inline constexpr Key kForcedReadOnly = "forced_read_only";  // flag: mounted for writing, which it now refuses
inline constexpr Key kProbe = "probe";  // absent if it was not asked; an error if it could not be; or:
inline constexpr Key kAnswered = "answered";
inline constexpr Key kHung = "hung";
inline constexpr Key kBroken = "broken";
inline constexpr Key kDenied = "denied";
inline constexpr Key kMessage = "message";
inline constexpr Key kWaited = "waited_us";
inline constexpr Key kSize = "size_bytes";
inline constexpr Key kFree = "free_bytes";
inline constexpr Key kInodes = "inodes";
inline constexpr Key kFreeInodes = "free_inodes";

}  // namespace backstay::health::host
