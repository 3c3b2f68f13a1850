#pragma once

#include <functional>
#include <string>
#include <vector>

#include "chaos/journal.h"

namespace backstay::chaos {

// Each fault has a folder in this one, with its journal and scratch. Whoever has the folder's lock owns it.
std::string active_folder();
std::string journal_path(const std::string& folder);
// An empty one in the fault's folder, for an undo whose working folder is gone. Returns its path.
std::string make_stand_in_folder(const std::string& folder);

// Undoes the steps, last first, and removes the folder. A step whose undo fails stays in the journal, and
// those before it are still undone. Returns what is left. `on_progress` is called before each op.
std::vector<std::string> undo_journal(const std::string& folder, Journal journal,
                                      const std::function<void()>& on_progress);

struct Recovered {
  std::string id;
  std::string kind;
  bool is_held = false;  // its holder lives, so it was left alone
  std::vector<std::string> targets;
  std::vector<std::string> steps;        // that were to be undone
  std::vector<std::string> left_behind;  // with why
};

Recovered recover_fault(const std::string& folder);
// Of every fault of this user on this machine.
std::vector<Recovered> recover_all();

// Fails if one of the others holds one of the targets, or is not undone.
[[nodiscard]] Result<void> check_targets_are_free(const std::vector<std::string>& targets,
                                                  const std::vector<Recovered>& others);

}  // namespace backstay::chaos
