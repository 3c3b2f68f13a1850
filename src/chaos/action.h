#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace backstay::chaos {

// One thing to do, as plain data, so that it can be printed for a dry run and kept in the undo journal. A
// release must be able to carry out the undo of any earlier one: never rename an op, or change its arguments
// but by optional ones at their end.
struct Op {
  std::string name;
  std::vector<std::string> arguments;

  bool operator==(const Op&) const = default;
};

struct OpKind {
  std::string_view name;  // "traffic.restore"
  Result<void> (*run)(std::span<const std::string> arguments) = nullptr;
};

struct Action {
  std::string says;  // "drop 30% of what ib0 sends"
  Op op;
  std::string undo_says;  // where there is no undo, why none is needed or possible
  // In order. Each must be safe to run twice, and when `op` ran in part or not at all.
  std::vector<Op> undo;
  // `op` goes on, in a process group of its own, until the undo. That first ends the group, with SIGTERM and
  // after 2 s SIGKILL. Its output is appended to "output" in the scratch folder. If it ends with an error
  // before that, the fault has failed.
  bool in_background = false;
  bool outlasts_reboot = false;  // otherwise `chaos recover` skips its undo after one
};

// The ops that any kind may use.
Op run_op(std::vector<std::string> command);      // must succeed within 30 s; in the background, has no limit
Op write_op(std::string path, std::string text);  // in place, as sysfs needs
Op remove_op(std::string path);                   // a file, if it is there
// `processes` is as ids_of() in processes.h gives it. Those that have ended are skipped.
Op signal_op(std::string signal, std::string processes);  // "STOP", "CONT", "KILL" or "TERM"

// An op's arguments come from a journal, which may be damaged.
[[nodiscard]] Result<void> need_op_arguments(std::span<const std::string> arguments, std::size_t count,
                                             std::size_t optional = 0);
// Empty if there is none.
std::string_view optional_argument(std::span<const std::string> arguments, std::size_t index);
// A duration as an op's argument, and back: "1500ms", "0.25ms".
std::string duration_argument(Duration duration);
Duration argument_duration(std::string_view argument);

[[nodiscard]] Result<void> carry_out(const Op& op);
// As a shell command, where it is one.
std::string op_text(const Op& op);

}  // namespace backstay::chaos
