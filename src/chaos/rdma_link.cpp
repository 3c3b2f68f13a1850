#include "chaos/rdma_link.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "os/deadline.h"
#include "os/interrupt.h"
#include "os/process.h"

namespace backstay::chaos::rdma {
namespace {

// A cable must train, and a subnet manager sweep.
constexpr Duration kLinkReturnLimit = std::chrono::seconds(60);
// An IPv6 address cannot be a route's source until it has been found unique.
constexpr Duration kRouteReturnLimit = std::chrono::seconds(5);

struct LinkStage {
  std::string_view name;
  std::vector<Words> Link::* commands;
};
constexpr std::array kLinkStages{LinkStage{"down", &Link::down}, LinkStage{"up", &Link::up},
                                 LinkStage{"restore", &Link::restore}};

// Cut short, it might take effect after the undo.
Result<void> run_link_command(Words command) {
  command = aimed_at_its_switch(std::move(command), ask_program);
  if (command.size() == 3 && command[0] == "write") return carry_out(write_op(command[1], command[2]));
  const auto output =
      output_of({.arguments = command, .environment = {{"LC_ALL", "C"}}, .ends_when_interrupted = false});
  if (output || contains(output.error().message, "File exists")) return {};
  return fail(output.error());
}

Result<void> run_link_commands(const std::vector<Words>& commands) {
  Result<void> first;
  for (const Words& command : commands) {
    auto done = run_link_command(command);
    if (first) first = std::move(done);
  }
  return first;
}

Result<void> keep_trying(const Deadline& deadline, const std::function<Result<void>()>& attempt) {
  while (true) {
    auto done = attempt();
    if (done || deadline.passed() || interrupted()) return done;
    pause_for(std::chrono::milliseconds(100));
  }
}

Result<void> await_and_restore(const Link& link, const Deadline& deadline) {
  const auto active = keep_trying(deadline, [&]() -> Result<void> {
    if (is_active(SystemFiles(), link.port)) return {};
    return fail("{} is enabled, but was not active after {}", link.port, format_duration(kLinkReturnLimit));
  });
  const auto restored =
      keep_trying(Deadline(kRouteReturnLimit), [&] { return run_link_commands(link.restore); });
  return active ? restored : active;
}

}  // namespace

Result<std::string> ask_program(const Words& command) {
  return output_of({.arguments = command, .time_limit = std::chrono::seconds(10)});
}

std::string links_text(const std::vector<Link>& links) {
  Words parts;
  for (const Link& link : links) {
    parts.push_back("port " + link.port);
    for (const LinkStage& stage : kLinkStages) {
      for (const Words& command : link.*stage.commands)
        parts.push_back(fmt::format("{} {}", stage.name, join(command, " ")));
    }
  }
  return join(parts, "; ");
}

Result<std::vector<Link>> parse_links(std::string_view text) {
  std::vector<Link> links;
  const std::string lines = replace_all(text, "; ", "\n");
  for (const auto line : split(lines, '\n')) {
    const auto words = split(line, ' ');
    if (words.size() == 2 && words[0] == "port") {
      links.push_back({.port = std::string(words[1])});
      continue;
    }
    const auto* stage =
        words.size() < 2 ? kLinkStages.end() : std::ranges::find(kLinkStages, words[0], &LinkStage::name);
    if (stage == kLinkStages.end() || links.empty())
      return fail("expected a port or a command for it, found \"{}\"", line);
    (links.back().*stage->commands).emplace_back(words.begin() + 1, words.end());
  }
  if (links.empty()) return fail("expected a port");
  return links;
}

Result<void> take_down(const std::vector<Link>& links) {
  for (const Link& link : links) {
    for (const Words& command : link.down) {
      if (auto done = run_link_command(command); !done) return done;
    }
  }
  return {};
}

Result<void> bring_up(const std::vector<Link>& links) {
  // All are enabled before any is waited for, so that they train together.
  std::vector<Result<void>> enabled(links.size());
  std::ranges::transform(links, enabled.begin(), [](const Link& link) { return run_link_commands(link.up); });
  const Deadline deadline(kLinkReturnLimit);
  Result<void> first;
  for (std::size_t i = 0; i < links.size(); ++i) {
    auto done = enabled[i].and_then([&] { return await_and_restore(links[i], deadline); });
    if (first) first = std::move(done);
  }
  return first;
}

}  // namespace backstay::chaos::rdma
