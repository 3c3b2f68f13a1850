#pragma once

#include <functional>
#include <string>

#include "os/message_socket.h"

namespace backstay::ckpt {

// The keeper is a process beside each rank. It writes the parts that its trainer stages, finishes the last
// one if the trainer dies, and then holds it for a while, so that a restart on this node can read it from
// memory.
//
// Messages are JSON. From the trainer, by "do": "start" (first, with the settings), "save" (with the memory),
// "fail", "ping", "close" and "leave", which is to go as if it had died. To the trainer, by "event": "saved"
// or "failed", which a ping gets again, or "idle" before the first; "warning"; and "closed". From a restart:
// "settle", answered by "taken" while the trainer lives and otherwise, once the disk is at rest, by "settled"
// with the memory; then "dismiss".
//
// Returns when the process should end. It must then do so without running destructors, since a thread may be
// stuck in the file system.
void keep(MessageSocket trainer, const std::function<bool()>& trainer_lives,
          const std::function<bool()>& asked_to_end);

}  // namespace backstay::ckpt
