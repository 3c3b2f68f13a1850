#pragma once

#include <functional>

#include "checkpoint/tensors.h"

namespace backstay::ckpt {

struct ExportedTensor {
  WholeTensor tensor;     // under the name that it gets
  std::string_view type;  // safetensors' name
  std::uint64_t element_bytes = 0;

  std::uint64_t size_bytes() const { return volume_of(tensor.shape) * element_bytes; }
};

struct LeftOut {
  std::string name;
  std::string why;
};

// How one checkpoint becomes a safetensors file.
struct ExportPlan {
  CheckpointId id;
  std::vector<Part> parts;
  std::vector<ExportedTensor> tensors;  // in the order of the file
  std::vector<LeftOut> left_out;
  std::string header;  // all before the tensors

  std::uint64_t size_bytes() const;
};

// With `only`, it takes the tensors below that key, and strips it from their names. A flaw that is not damage
// is one that another checkpoint would probably have too, such as a tensor that no rank saved in full.
[[nodiscard]] Checked<ExportPlan> plan_export(Disk& disk, const std::string& folder,
                                              std::optional<CheckpointId> expected, std::string_view only);

// Gives the file to `write`, in order. Every byte of the checkpoint is verified, also those that are not
// exported. It holds twice `slab_bytes` of tensors, or twice one row if that is more.
[[nodiscard]] Checked<void> write_export(Disk& disk, const ExportPlan& plan,
                                         const std::function<Result<void>(std::string_view)>& write,
                                         std::uint64_t slab_bytes = 64 << 20);

}  // namespace backstay::ckpt
