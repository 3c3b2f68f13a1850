#include "os/call_timer_programs.h"

#include <cstddef>

#include "os/call_timer.h"

namespace backstay {
namespace {

// Where a function's result lies in struct pt_regs.
#if defined(__x86_64__)
constexpr int kResultOffset = 80;
#elif defined(__aarch64__)
constexpr int kResultOffset = 0;
#else
constexpr int kResultOffset = -1;
#endif

// A helper takes 1 to 5, returns in 0 and keeps 6 to 9.
enum BpfRegister : int { kResult, kFirst, kSecond, kThird, kFourth, kReturned = 6, kElapsed, kFrame = 10 };
constexpr int kKeySlot = -8;
constexpr int kValueSlot = -16;

class BpfAssembler {
 public:
  void set(BpfRegister to, int number) { emit(BPF_ALU64 | BPF_MOV, to, 0, 0, number); }
  void copy(BpfRegister to, BpfRegister from) { emit(BPF_ALU64 | BPF_MOV | BPF_X, to, from); }
  void subtract(BpfRegister to, BpfRegister what) { emit(BPF_ALU64 | BPF_SUB | BPF_X, to, what); }
  void load(BpfRegister to, BpfRegister base, int offset) {
    emit(BPF_LDX | BPF_MEM | BPF_DW, to, base, offset);
  }
  void store(int slot, BpfRegister from) { emit(BPF_STX | BPF_MEM | BPF_DW, kFrame, from, slot); }
  void add_atomically(BpfRegister base, int offset, BpfRegister what) {
    emit(BPF_STX | BPF_XADD | BPF_DW, base, what, offset);
  }
  void widen_int(BpfRegister which) {
    emit(BPF_ALU64 | BPF_LSH, which, 0, 0, 32);
    emit(BPF_ALU64 | BPF_ARSH, which, 0, 0, 32);
  }
  void point_at(BpfRegister to, int slot) {
    copy(to, kFrame);
    emit(BPF_ALU64, to, 0, 0, slot);  // BPF_ADD is 0
  }
  void call(bpf_func_id helper) { emit(BPF_JMP | BPF_CALL, 0, 0, 0, helper); }
  // With the key that is in its slot.
  void call_on_map(bpf_func_id helper, int map) {
    emit(BPF_DW, kFirst, BPF_PSEUDO_MAP_FD, 0, map);  // BPF_LD and BPF_IMM are 0; it takes two places
    emit(0, 0, 0);
    point_at(kSecond, kKeySlot);
    call(helper);
  }
  // Unless the register compares so with zero.
  void end_unless(BpfRegister which, int comparison) {
    emit(BPF_JMP | comparison, which, 0, 2);
    end();
  }
  // Zero keeps the kernel from also recording the event.
  void end() {
    set(kResult, 0);
    emit(BPF_JMP | BPF_EXIT, 0, 0);
  }

  const std::vector<bpf_insn>& code() const { return code_; }

 private:
  void emit(int operation, int to, int from, int offset = 0, int number = 0) {
    code_.push_back({.code = static_cast<__u8>(operation),
                     .dst_reg = static_cast<__u8>(to),
                     .src_reg = static_cast<__u8>(from),
                     .off = static_cast<__s16>(offset),
                     .imm = number});
  }

  std::vector<bpf_insn> code_;
};

// The entry is deleted, so that a return that several probes report counts once.
void take_elapsed_time(BpfAssembler& program, int starts) {
  program.call(BPF_FUNC_ktime_get_ns);
  program.copy(kElapsed, kResult);
  program.call(BPF_FUNC_get_current_pid_tgid);
  program.store(kKeySlot, kResult);
  program.call_on_map(BPF_FUNC_map_lookup_elem, starts);
  program.end_unless(kResult, BPF_JNE);
  program.load(kFirst, kResult, 0);
  program.subtract(kElapsed, kFirst);
  program.call_on_map(BPF_FUNC_map_delete_elem, starts);
}

void add_to_totals(BpfAssembler& program, int totals) {
  program.set(kFirst, 0);
  program.store(kKeySlot, kFirst);
  program.call_on_map(BPF_FUNC_map_lookup_elem, totals);
  program.end_unless(kResult, BPF_JNE);
  program.set(kFirst, 1);
  program.add_atomically(kResult, offsetof(CallTotals, calls), kFirst);
  program.add_atomically(kResult, offsetof(CallTotals, nanoseconds), kElapsed);
  program.end_unless(kReturned, BPF_JSGT);
  program.add_atomically(kResult, offsetof(CallTotals, returned), kReturned);
}

}  // namespace

std::vector<bpf_insn> call_entry_program(int starts) {
  BpfAssembler program;
  program.call(BPF_FUNC_get_current_pid_tgid);
  program.store(kKeySlot, kResult);
  program.call(BPF_FUNC_ktime_get_ns);
  program.store(kValueSlot, kResult);
  program.point_at(kThird, kValueSlot);
  program.set(kFourth, BPF_ANY);
  program.call_on_map(BPF_FUNC_map_update_elem, starts);
  program.end();
  return program.code();
}

std::vector<bpf_insn> call_return_program(int starts, int totals) {
  if (kResultOffset < 0) return {};
  BpfAssembler program;
  program.load(kReturned, kFirst, kResultOffset);
  program.widen_int(kReturned);
  take_elapsed_time(program, starts);
  add_to_totals(program, totals);
  program.end();
  return program.code();
}

}  // namespace backstay
