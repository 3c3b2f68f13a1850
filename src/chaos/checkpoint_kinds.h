#pragma once

#include "chaos/shared_users.h"

namespace backstay::chaos {

// The parts of checkpoint_faults(), each in the file of its name. That gives every kind the parameter
// `folder`.
Family checkpoint_kill();
Family checkpoint_fill();
Family checkpoint_storage();
Family checkpoint_corrupt();

// Checks that it has opted in, makes it a target, and sets the facts "folder", its path without links, and
// "mount", where its volume is mounted.
[[nodiscard]] Result<void> look_at_checkpoint_folder(const Fault& fault, Survey& survey);
// As that, and counts the folder's users.
[[nodiscard]] Result<void> look_at_shared_folder(const Fault& fault, Survey& survey);
// As count_users(), with the workload's ranks, which have nothing open between two saves.
[[nodiscard]] Result<void> count_with_ranks(const Fault& fault, Users users, std::string_view target,
                                            Survey& survey);
// The scratch folder, which does not exist yet, without links.
std::string journal_place(const Facts& facts);
// The fact "folder", or in a dry run the folder as it was given.
std::string checkpoint_folder(const Fault& fault, const Facts& facts);

// `files` and `min_size`, which tell a checkpoint's data from the logs and the records beside it.
Parameter files_parameter();
Parameter min_size_parameter();

}  // namespace backstay::chaos
