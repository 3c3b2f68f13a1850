#pragma once

#include <optional>
#include <span>
#include <string>

#include "cluster/ssh.h"
#include "collect/bundle.h"
#include "collect/note.h"
#include "collect/probes.h"

namespace backstay {

struct ShellRequest {
  std::span<const Probe> probes;
  std::string folder;       // in the bundle
  std::string destination;  // for ssh; empty for this machine
  SshOptions ssh;
  ProbeOptions options;
  Duration time_limit{};
};

// Runs the probes in one shell, and saves what they print as it comes.
HostNote collect_by_shell(const ShellRequest& request, Bundle& bundle);

}  // namespace backstay
