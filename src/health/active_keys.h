#pragma once

#include <string_view>

// The names in the readings of active checks, which the programs in src/burn print too.
namespace backstay::health::active {

using Key = std::string_view;

// One test of one device. The id is "TEST DEVICE".
inline constexpr Key kKind = "active_test";
inline constexpr Key kDevice = "device";  // a GPU's or a port's id, or "cpu 3"

inline constexpr Key kTest = "test";  // one of these; its check is named "active.TEST"
inline constexpr Key kProducts = "products";
inline constexpr Key kMemory = "memory";
inline constexpr Key kThroughput = "throughput";
inline constexpr Key kHostBandwidth = "host_bandwidth";
inline constexpr Key kPeerBandwidth = "peer_bandwidth";
inline constexpr Key kRdmaBandwidth = "rdma_bandwidth";

inline constexpr Key kBackend = "backend";  // one of these:
inline constexpr Key kCuda = "cuda";
inline constexpr Key kCpu = "cpu";
inline constexpr Key kPerftest = "perftest";

inline constexpr Key kState = "state";      // one of these:
inline constexpr Key kRunning = "running";  // only from a program that has not ended yet
inline constexpr Key kDone = "done";
inline constexpr Key kNotApplicable = "not_applicable";
inline constexpr Key kRefused = "refused";  // the device is in use, or may be
inline constexpr Key kNotRun = "not_run";   // or not to its end, through no fault of the device
inline constexpr Key kHung = "hung";
inline constexpr Key kFaulted = "faulted";  // the device reported a fault, or crashed the program
inline constexpr Key kMessage = "message";  // of any state but done

inline constexpr Key kChecked = "checked";  // what was compared, in words
inline constexpr Key kWrong = "wrong";      // how many values differed
inline constexpr Key kFirstWrong = "first_wrong";
inline constexpr Key kAmount = "amount";      // only for `chaos`: products done, or MiB held
inline constexpr Key kInjected = "injected";  // flag

// TFLOP/s in the last quarter of the load; GB/s of the slower direction of a copy; Gb/s for RDMA.
inline constexpr Key kSpeed = "speed";
inline constexpr Key kStartSpeed = "start_speed";  // in the first quarter of the load
inline constexpr Key kPeer = "peer";               // the device at the other end of a copy
// Speeds are compared within a group, and with the floors of a model. Each is absent where that is unfair.
inline constexpr Key kGroup = "group";
inline constexpr Key kModel = "model";
inline constexpr Key kPortRate = "port_rate_gbps";

}  // namespace backstay::health::active
