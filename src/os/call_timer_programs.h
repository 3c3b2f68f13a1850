#pragma once

#include <linux/bpf.h>

#include <vector>

// The two eBPF programs of CallTimer. They are so short that they are written as instructions, and so need
// neither clang to build nor libbpf or BTF to run.
namespace backstay {

// Both take descriptors of maps. `starts` has the time of entry by thread, and `totals` one CallTotals.
std::vector<bpf_insn> call_entry_program(int starts);
// Empty on a processor whose registers are not known here.
std::vector<bpf_insn> call_return_program(int starts, int totals);

}  // namespace backstay
