#pragma once

#include <functional>
#include <string>
#include <vector>

#include "chaos/rdma_ports.h"

// How a port is taken down, and brought back as it was.
namespace backstay::chaos::rdma {

using Words = std::vector<std::string>;

struct Link {
  std::string port;
  // Commands, in order. "write PATH TEXT" stands for a write to that file. For "switch GUID ...", see below.
  std::vector<Words> down;
  std::vector<Words> up;
  std::vector<Words> restore;  // once the port is active: what the kernel dropped with the interface

  bool operator==(const Link&) const = default;
};

// Runs a command that changes nothing, and gives its output.
using Asker = std::function<Result<std::string>(const Words&)>;
[[nodiscard]] Result<std::string> ask_program(const Words& command);

// `others` are the ports that stay up.
[[nodiscard]] Result<Link> plan_link(const SystemFiles& files, const Port& port,
                                     const std::vector<Port>& others, const Asker& ask);

// Makes a command of "switch GUID ibportstate -C DEVICE -P PORT LID ...", and leaves any other as it is. By
// the time of an undo the LID may be another switch's, and then the GUID is used. That needs a subnet
// manager, which may be behind the dead link.
Words aimed_at_its_switch(Words command, const Asker& ask);

// As an op's argument. Journals keep it, so it must stay readable.
std::string links_text(const std::vector<Link>& links);
[[nodiscard]] Result<std::vector<Link>> parse_links(std::string_view text);

[[nodiscard]] Result<void> take_down(const std::vector<Link>& links);
// Safe to repeat. It tries every link, and fails if a port is not active in time.
[[nodiscard]] Result<void> bring_up(const std::vector<Link>& links);

}  // namespace backstay::chaos::rdma
