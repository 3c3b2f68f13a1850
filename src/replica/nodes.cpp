#include "replica/nodes.h"

#include <algorithm>
#include <future>
#include <list>
#include <utility>

#include "base/text.h"
#include "formats/json.h"
#include "os/deadline.h"
#include "os/interrupt.h"
#include "os/process.h"

namespace backstay::replica {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kNodesAtOnce = 64;
constexpr Duration kLongestCheck = 5min;
constexpr Duration kPollEvery = 10ms;
constexpr int kSshFailed = 255;
constexpr std::string_view kNotAsked = "not asked";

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

std::string detail_of(const Finished& finished) {
  constexpr std::size_t kMostBytes = 300;
  if (std::string finding = finding_in(finished.output); !finding.empty()) return finding;
  const std::string_view output = trim(finished.output);
  if (output.empty()) return finished.complaint();
  return fmt::format("{} ({})", output.substr(output.rfind('\n') + 1, kMostBytes), finished.complaint());
}

Node ask(const NodeRequest& request, const std::string& name, std::atomic<int>& pid) {
  Program program{.arguments = {"sh", "-c", request.check},
                  .environment = {{"BACKSTAY_NODE", name}},
                  .time_limit = kLongestCheck,
                  .on_start = [&](int started) { pid = started; }};
  if (request.check.empty()) {
    program.arguments = ssh_shell(name, request.ssh);
    program.input = "exec backstay check --json\n";
  }
  const auto finished = run_program(program);
  pid = 0;
  if (!finished) return {name, Node::State::kSilent, finished.error().message};
  if (finished->succeeded()) return {name, Node::State::kGood};
  const bool answered = finished->end == Finished::End::kExited && finished->status != kSshFailed;
  return {name, answered ? Node::State::kBad : Node::State::kSilent, detail_of(*finished)};
}

// Keeps checks running on the nodes that are not good, in turn. None outlives this.
class Checks {
 public:
  Checks(const NodeRequest& request, std::vector<Node>& nodes) : request_(request), nodes_(nodes) {
    for (std::size_t node = 0; node < nodes.size(); ++node) waiting_.push_back({node, Deadline(Duration(0))});
  }
  Checks(const Checks&) = delete;
  Checks& operator=(const Checks&) = delete;
  ~Checks() {
    while (!running_.empty()) {
      kill_running();
      running_.front().answer.wait_for(kPollEvery);
      running_.remove_if(has_ended);
    }
  }

  void start_due() {
    while (running_.size() < kNodesAtOnce && !waiting_.empty() && waiting_.front().due.passed()) {
      Running& check = running_.emplace_back();
      check.node = waiting_.front().node;
      waiting_.pop_front();
      if (nodes_[check.node].detail == kNotAsked) nodes_[check.node].detail = "no answer in time";
      check.answer = std::async(std::launch::async, [this, &check] {
        return ask(request_, request_.names[check.node], check.pid);
      });
    }
  }

  void take_answers() {
    running_.remove_if([&](Running& check) {
      if (!has_ended(check)) return false;
      nodes_[check.node] = check.answer.get();
      if (nodes_[check.node].state != Node::State::kGood)
        waiting_.push_back({check.node, Deadline(request_.pause)});
      return true;
    });
  }

 private:
  struct Waiting {
    std::size_t node;
    Deadline due;
  };

  struct Running {
    std::size_t node = 0;
    std::atomic<int> pid = 0;  // while there is a process
    std::future<Node> answer;
  };

  static bool has_ended(const Running& check) {
    return check.answer.wait_for(0s) == std::future_status::ready;
  }

  // Once a check's first process has ended, run_program() kills the rest of its group.
  void kill_running() const {
    std::string pids;
    for (const Running& check : running_) {
      if (const int pid = check.pid; pid > 0) pids += fmt::format(" {}", pid);
    }
    if (pids.empty()) return;
    std::ignore = run_program({.arguments = {"sh", "-c", "kill -s KILL" + pids}});
  }

  const NodeRequest& request_;
  std::vector<Node>& nodes_;
  std::list<Waiting> waiting_;  // in the order in which they are due
  std::list<Running> running_;
};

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
  for (const std::string& name : request.names)
    nodes.push_back({name, Node::State::kSilent, std::string(kNotAsked)});
  const Deadline deadline(request.wait);
  std::string told = tally(nodes);
  Deadline telling_due(request.pause);
  std::optional<Deadline> grace;
  Checks checks(request, nodes);
  while (!deadline.passed() && !called_off && !interrupted()) {
    checks.start_due();
    pause_for(kPollEvery);
    checks.take_answers();
    if (telling_due.passed()) {
      telling_due = Deadline(request.pause);
      if (const std::string news = tally(nodes); std::exchange(told, news) != news) note(news);
    }
    if (good_nodes(nodes).size() < request.least) continue;
    if (!grace) grace.emplace(request.grace);
    if (grace->passed() || std::ranges::count(nodes, Node::State::kSilent, &Node::state) == 0) break;
  }
  if (const std::string news = tally(nodes); news != told) note(news);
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
