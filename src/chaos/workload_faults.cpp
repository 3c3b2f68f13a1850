#include "chaos/families.h"
#include "chaos/workload_kinds.h"

namespace backstay::chaos {

Family workload_faults() {
  Family all;
  for (const Family& part : {workload_signals(), workload_kernel_line(), workload_cluster()}) {
    all.kinds.insert(all.kinds.end(), part.kinds.begin(), part.kinds.end());
    all.ops.insert(all.ops.end(), part.ops.begin(), part.ops.end());
  }
  return all;
}

}  // namespace backstay::chaos
