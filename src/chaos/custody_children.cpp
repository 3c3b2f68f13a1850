#include <cstdio>
#include <thread>

#include "base/text.h"
#include "chaos/custody.h"
#include "os/deadline.h"
#include "os/exec.h"
#include "os/interrupt.h"

namespace backstay::chaos {
namespace {

constexpr std::chrono::days kForEver{3650};

// Each line is the time within which the next must come. True if one did not.
bool falls_silent(LineChannel& holder) {
  for (Deadline next(kForEver); !holder.has_ended();) {
    if (const auto line = holder.receive(next.left())) {
      next = Deadline(Duration(parse_u64(*line).value_or(0)));
    } else if (next.passed()) {
      return true;
    }
  }
  return false;
}

Result<void> carry_out_here(Op op) {
  if (op.name != "run" || op.arguments.empty()) return carry_out(op);
  const auto program =
      contains(op.arguments.front(), "/") ? op.arguments.front() : find_on_path(op.arguments.front());
  if (!program) return fail("cannot run {}: no such program", op.arguments.front());
  op.arguments.front() = *program;
  return fail(become_program(std::move(op.arguments)));
}

}  // namespace

int run_guardian(std::span<const std::string> arguments) {
  if (arguments.size() != 2) return 2;
  // A scheduler that ends the holder signals this process too.
  const InterruptGuard guard(InterruptGuard::Effect::kWhenCarriedOut);
  LineChannel holder = LineChannel::of_standard_streams();
  if (falls_silent(holder)) (void)carry_out(signal_op("KILL", arguments[1]));
  // The holder's lock lasts until its last thread is gone.
  for (const Deadline patience(std::chrono::minutes(10)); !patience.passed();) {
    if (const Recovered recovered = recover_fault(arguments[0]); !recovered.is_held)
      return recovered.left_behind.empty() ? 0 : 1;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  return 1;
}

int run_background_op() {
  const auto json = parse_json(LineChannel::of_standard_streams().receive(kForEver).value_or(""));
  if (!json) return 2;
  const auto done = carry_out_here(op_from(*json));
  if (!done) std::fprintf(stderr, "%s\n", done.error().message.c_str());
  return done ? 0 : 1;
}

}  // namespace backstay::chaos
