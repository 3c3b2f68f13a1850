#include "chaos/families.h"
#include "chaos/rdma_kinds.h"

namespace backstay::chaos {

Family rdma_faults() {
  Family all;
  for (const Family& part : {rdma::observing_kinds(), rdma::shim_kinds(), rdma::outage_kinds()}) {
    all.kinds.insert(all.kinds.end(), part.kinds.begin(), part.kinds.end());
    all.ops.insert(all.ops.end(), part.ops.begin(), part.ops.end());
  }
  return all;
}

}  // namespace backstay::chaos
