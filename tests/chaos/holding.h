#pragma once

#include <cstdlib>
#include <functional>
#include <thread>

#include "chaos/hold_messages.h"
#include "chaos/injector.h"
#include "os/deadline.h"
#include "os/line_channel.h"
#include "support/support.h"

namespace backstay::chaos {

// For what another process does in its own time.
inline bool eventually(const std::function<bool()>& holds) {
  for (const Deadline patience(std::chrono::seconds(60)); !patience.passed();) {
    if (holds()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

// With the kind's defaults. Each parameter is its name and then its words.
inline Fault fault_of(std::string_view kind, const std::vector<std::vector<std::string>>& parameters = {},
                      Workload workload = {}) {
  Fault fault{.kind = std::string(kind),
              .node = "localhost",
              .workload = std::move(workload),
              .duration = std::chrono::minutes(5)};
  for (const auto& words : parameters) fault.parameters[words.front()] = {words.begin() + 1, words.end()};
  if (const FaultKind* known = find_kind(kind)) {
    for (const Parameter& one : known->parameters) {
      if (!one.otherwise.empty())
        fault.parameters.try_emplace(std::string(one.name), 1, std::string(one.otherwise));
    }
  }
  return fault;
}

// A node of the test's own, which has opted in to every strategy. Faults are held by the real program.
class Holding {
 public:
  Holding() {
    set("BACKSTAY_PROGRAMS", own_programs_folder());
    set("BACKSTAY_CHAOS_STATE", scratch.path("state"));
    set("BACKSTAY_CHAOS_ALLOW",
        scratch.write("allow", "workload\ndcgm\ngpu-burn\nnccl\ntraffic\nrdma\ncheckpoint\nnuma\ncommand\n"));
  }
  Holding(const Holding&) = delete;
  Holding& operator=(const Holding&) = delete;
  ~Holding() {
    injector_.reset();
    jobs_.clear();
    for (const auto& [name, value] : before_)
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }

  // In the environment, until this goes.
  void set(const std::string& name, const std::string& value) {
    const char* old = std::getenv(name.c_str());
    before_.try_emplace(name, old == nullptr ? std::nullopt : std::optional<std::string>(old));
    setenv(name.c_str(), value.c_str(), 1);
  }

  // An opted-in job, which ends with this. Its output is in "job.out".
  Workload start_job(std::vector<std::string> command, const Environment& environment = {}) {
    Workload workload{.start = std::move(command), .started_as = new_run_id()};
    jobs_.push_back(StartedJob::start(workload, environment, scratch.path("job.out")).value());
    return workload;
  }

  // Prepares and injects.
  Result<Prepared> inject(const Fault& fault, const Limits& limits = {.processes = 100, .gpus = 100}) {
    injector_ = make_injector(new_run_id(), fault, limits, {});
    return injector_->prepare().and_then([&](const Prepared& prepared) {
      return injector_->inject([] { return false; }).map([&] { return prepared; });
    });
  }
  FaultStatus status() { return injector_->status(); }
  FaultStatus end() { return injector_->end(); }

  // Injects through a holder that the test itself talks to: close its channel, and the runner has died.
  static Companion inject_unattended(const Fault& fault,
                                     const Limits& limits = {.processes = 100, .gpus = 100}) {
    auto holder =
        Companion::start({.arguments = {own_programs_folder() + "/backstay", "chaos", "hold"}}, "").value();
    holder.channel().send(request_line({new_run_id(), fault, limits}) + "inject\n");
    holder.channel().receive(std::chrono::minutes(1));
    EXPECT_THAT(holder.channel().receive(std::chrono::minutes(1)).value_or(""),
                testing::HasSubstr("\"injected\""));
    return holder;
  }

  Scratch scratch;

 private:
  std::map<std::string, std::optional<std::string>> before_;
  std::vector<std::unique_ptr<StartedJob>> jobs_;
  std::unique_ptr<Injector> injector_;
};

}  // namespace backstay::chaos
