#pragma once

#include <cstdint>

#include "gpu/vendor_function.h"

// The part of DCGM's interface that we use, from dcgm_agent.h, dcgm_structs.h and dcgm_fields.h in
// NVIDIA/DCGM. It is the same in versions 3 and 4.
namespace backstay::health::dcgm {

using Handle = std::uintptr_t;
using FieldId = unsigned short;

enum Status : int {
  kSuccess = 0,
  kBadParameter = -1,
  kVersionMismatch = -12,
  kNotWatched = -16,
  kNoPermission = -17,
  kGpuIsLost = -18,
  kFunctionNotFound = -20,
  kNoConnection = -21,
};

inline constexpr int kMostGpus = 32;
inline constexpr Handle kAllGpus = 0x7fffffff;
inline constexpr unsigned kGpuEntity = 1;

// These and all above them stand for "no value". Texts do so by starting with "<<<".
inline constexpr std::int64_t kBlank32 = 0x7ffffff0;
inline constexpr std::int64_t kBlank64 = 0x7ffffffffffffff0;
inline constexpr double kBlankDouble = 140737488355328.0;

struct ConnectOptions {
  unsigned version = struct_version<ConnectOptions>(2);
  unsigned persist_after_disconnect = 0;
  unsigned timeout_ms = 0;
  unsigned is_unix_socket = 0;
};

struct Entity {
  unsigned group = kGpuEntity;
  unsigned id = 0;
};

struct FieldValue {
  unsigned version = struct_version<FieldValue>(2);
  Entity entity;
  FieldId field;
  unsigned short type;  // 'i', 'd' or 's'
  int status;
  unsigned unused;
  std::int64_t time_us;
  char value[4096];  // a union, read by `type`
};
static_assert(sizeof(FieldValue) == 4128);

inline constexpr VendorFunction<> kInit{"dcgmInit"};
inline constexpr VendorFunction<> kShutdown{"dcgmShutdown"};
inline constexpr VendorFunction<const char*, ConnectOptions*, Handle*> kConnect{"dcgmConnect_v2"};
inline constexpr VendorFunction<Handle> kDisconnect{"dcgmDisconnect"};
inline constexpr VendorFunction<Handle, unsigned*, int*> kGetGpus{"dcgmGetAllSupportedDevices"};
inline constexpr VendorFunction<Handle, int, FieldId*, const char*, Handle*> kCreateFieldGroup{
    "dcgmFieldGroupCreate"};
inline constexpr VendorFunction<Handle, Handle> kDestroyFieldGroup{"dcgmFieldGroupDestroy"};
// After the two groups: microseconds between samples, seconds to keep them, and how many (0 for any number).
inline constexpr VendorFunction<Handle, Handle, Handle, long long, double, int> kWatch{"dcgmWatchFields"};
inline constexpr VendorFunction<Handle, Handle, Handle> kUnwatch{"dcgmUnwatchFields"};
inline constexpr VendorFunction<Handle, int> kUpdate{"dcgmUpdateAllFields"};
inline constexpr VendorFunction<Handle, Entity*, unsigned, FieldId*, unsigned, unsigned, FieldValue*>
    kGetLatest{"dcgmEntitiesGetLatestValues"};

}  // namespace backstay::health::dcgm
