#pragma once

namespace backstay::chaos {

// "backstay chaos hold": looks, injects, watches and undoes on the target, as a runner asks on standard input
// (hold_messages.h). Returns the exit status.
int run_holder();

}  // namespace backstay::chaos
