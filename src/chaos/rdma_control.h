#pragma once

#include <memory>
#include <span>
#include <string>

#include "chaos/kind.h"
#include "shim/control.h"

// The control files of the verbs shim, from outside the job.
namespace backstay::chaos::rdma {

using SharedControl = std::shared_ptr<shim::Control>;

// Null if the process has only its parent's. An error if it has none, or one of another release.
[[nodiscard]] Result<SharedControl> open_control(int pid);

Op switch_shim_on_op(const Fault& fault, const Facts& facts, shim::Harm harm);
Op switch_shim_off_op(const Facts& facts);
std::vector<OpKind> control_ops();

}  // namespace backstay::chaos::rdma
