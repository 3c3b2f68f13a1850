#pragma once

#include "chaos/kind.h"

// The faults that crowd one NUMA node.
namespace backstay::chaos::numa {

FaultKind pressure_kind();
FaultKind load_kind();

}  // namespace backstay::chaos::numa
