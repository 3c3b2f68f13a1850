#pragma once

#include "chaos/kind.h"

// The parts of rdma_faults().
namespace backstay::chaos::rdma {

Family observing_kinds();
Family shim_kinds();
Family outage_kinds();

}  // namespace backstay::chaos::rdma
