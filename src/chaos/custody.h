#pragma once

#include <memory>
#include <optional>
#include <span>

#include "chaos/kind.h"
#include "chaos/recovery.h"
#include "os/file_lock.h"
#include "os/line_channel.h"

namespace backstay::chaos {

// Carries out one fault's actions, each after its undo is on disk. A guardian process undoes them if this
// one dies; dropping this does so too.
class Custody {
 public:
  // Cleans up after holders that have died, and fails if another fault has one of the targets.
  [[nodiscard]] static Result<std::unique_ptr<Custody>> take(const std::string& id, std::string_view kind,
                                                             const std::vector<std::string>& targets);
  static std::string scratch_of(const std::string& id);

  Custody(std::string folder, Journal journal, PathLock lock, Companion guardian);
  Custody(const Custody&) = delete;
  Custody& operator=(const Custody&) = delete;
  ~Custody();

  // The last two are for an action in the background.
  [[nodiscard]] Result<void> apply(const Action& action, Environment environment = {},
                                   const std::string& output_path = "");
  // Of the first background action that has ended with an error.
  std::optional<Error> background_failure();
  std::optional<int> last_exit_status();
  // Unless this is called again in time, the guardian takes this process for hung, and kills it.
  void promise_sign_within(Duration time);
  // Returns what could not be undone.
  std::vector<std::string> undo();
  // Ends the custody, and leaves all as it is.
  void forget();

 private:
  struct Background {
    std::string says;
    std::string output_path;
    Companion process;
  };

  Result<void> act(const Op& op);

  std::string folder_;
  Journal journal_;
  std::optional<PathLock> lock_;  // none once it is undone
  Companion guardian_;
  std::vector<Background> backgrounds_;
  std::optional<Duration> patience_;
};

// "backstay chaos guard FOLDER PARENT" and "backstay chaos op": the two kinds of child that a Custody starts.
int run_guardian(std::span<const std::string> arguments);
int run_background_op();

}  // namespace backstay::chaos
