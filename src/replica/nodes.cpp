#include "replica/nodes.h"

#include <algorithm>
#include <utility>

#include "formats/json.h"
#include "os/deadline.h"
#include "os/interrupt.h"
#include "os/process.h"
#include "os/threads.h"

namespace backstay::replica {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kNodesAtOnce = 64;
constexpr int kSshFailed = 255;

// The first finding of the report that is as bad as the whole.
std::string finding_in(const std::string& output) {
  const auto report = parse_json(output);
  if (!report) return "";
  for (const Json& check : (*report)["checks"].items) {
    if (check["status"].text == (*report)["status"].text)
      return fmt::format("{} {}: {}", check["name"].text, check["status"].text, check["detail"].text);
  }
  return "";
}

Node ask(const NodeRequest& request, const std::string& name) {
  Program program{.arguments = {"sh", "-c", request.check},
                  .environment = {{"BACKSTAY_NODE", name}},
                  .time_limit = std::clamp<Duration>(request.wait, 30s, 5min)};
  if (request.check.empty()) {
    program.arguments = ssh_shell(name, request.ssh);
    program.input = "exec backstay check --json\n";
  }
  const auto finished = run_program(program);
  if (!finished) return {name, Node::State::kSilent, finished.error().message};
  if (finished->succeeded()) return {name, Node::State::kGood};
  const bool answered = finished->end == Finished::End::kExited && finished->status != kSshFailed;
  const std::string finding = finding_in(finished->output);
  return {name, answered ? Node::State::kBad : Node::State::kSilent,
          finding.empty() ? finished->complaint() : finding};
}

std::string tally(const std::vector<Node>& nodes) {
  const auto count = [&](Node::State state) { return std::ranges::count(nodes, state, &Node::state); };
  return fmt::format("nodes: {} good, {} bad, {} silent", count(Node::State::kGood), count(Node::State::kBad),
                     count(Node::State::kSilent));
}

}  // namespace

std::string_view to_word(Node::State state) {
  if (state == Node::State::kGood) return "good";
  return state == Node::State::kBad ? "bad" : "silent";
}

std::vector<Node> wait_for_nodes(const NodeRequest& request, const std::atomic<bool>& called_off,
                                 const std::function<void(std::string_view)>& note) {
  std::vector<Node> nodes;
  nodes.reserve(request.names.size());
  for (const std::string& name : request.names) nodes.push_back({name, Node::State::kSilent, "not asked"});
  const Deadline deadline(request.wait);
  const auto is_over = [&] { return deadline.passed() || called_off || interrupted(); };
  std::string told;
  for (std::optional<Deadline> grace; !is_over(); pause_for(std::min(request.pause, deadline.left()))) {
    for_each_index(nodes.size(), kNodesAtOnce, [&](std::size_t i, unsigned) {
      if (nodes[i].state != Node::State::kGood && !is_over()) nodes[i] = ask(request, nodes[i].name);
    });
    if (const std::string news = tally(nodes); std::exchange(told, news) != news) note(news);
    if (good_nodes(nodes).size() < request.least) continue;
    if (!grace) grace.emplace(request.grace);
    if (grace->passed() || std::ranges::count(nodes, Node::State::kSilent, &Node::state) == 0) break;
  }
  return nodes;
}

std::vector<std::string> good_nodes(const std::vector<Node>& nodes) {
  std::vector<std::string> names;
  for (const Node& node : nodes) {
    if (node.state == Node::State::kGood) names.push_back(node.name);
  }
  return names;
}

}  // namespace backstay::replica
