#pragma once

#include "chaos/holding.h"
#include "chaos/processes.h"

namespace backstay::chaos {

// Starts `script` under sh as ranks 0 and 1, with `argument` as $0, and returns rank 1.
inline Workload start_two_ranks(Holding& node, const std::string& script = "exec sleep 600",
                                const std::string& argument = "sh") {
  Workload job =
      node.start_job({"sh", "-c", R"(RANK=0 sleep 600 & RANK=1 sh -c "$0" "$1" & wait)", script, argument});
  for (const unsigned rank : {0U, 1U}) {
    job.rank = rank;
    EXPECT_TRUE(eventually([&] { return find_workload({.workload = job}).has_value(); }));
  }
  return job;
}

// Its ids_of(), or empty if it has none.
inline std::string rank_id(Workload job, unsigned rank) {
  job.rank = rank;
  std::string id;
  eventually([&] {
    id = find_workload({.workload = job}).map(main_processes).map(ids_of).value_or("");
    return !id.empty();
  });
  return id;
}

template <typename T>
std::string refusal_of(const Result<T>& result) {
  return result ? "" : result.error().message;
}

inline std::string check_refusal(const Fault& fault) {
  return refusal_of(find_kind(fault.kind)->check(fault));
}

inline std::uint64_t hits_in(const FaultStatus& status) { return status.hits ? status.hits->count : 0; }

// The detail of its hits, or empty.
inline std::string detail_in(const FaultStatus& status) { return status.hits ? status.hits->detail : ""; }

inline void lose_runner(Companion& holder) { holder.channel().close_output(); }

}  // namespace backstay::chaos
