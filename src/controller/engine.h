#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "controller/fleet.h"
#include "controller/settings.h"
#include "controller/store.h"

namespace backstay::fleet {

// How the running controller fares. None of it is stored.
struct Vitals {
  Time started;
  std::map<std::string, Time, std::less<>> last_heard;  // from each agent, since the start
  std::string scheduler;                                // its name, or "none"
  std::optional<Time> last_look;                        // that succeeded
  std::string scheduler_error;                          // of the last look
  std::string inventory_error;                          // of the last reading
  std::string store_error;                              // of the last write
  std::string publish_error;                            // while any node's speed class and risk are refused
  std::uint64_t reports = 0;
  std::uint64_t store_failures = 0;
  std::uint64_t scheduler_failures = 0;
};

struct Refusal {
  enum class Kind : std::uint8_t { kNoSuchNode, kNotNow, kUnavailable };

  Kind kind = Kind::kUnavailable;  // this one is worth another try: the disk or the queue is full
  std::string message;
};
template <typename T>
using Outcome = tl::expected<T, Refusal>;

// Feeds the lifecycle, makes each change durable, and only then lets it be seen or acted on. Thread-safe. No
// call with a `done` waits for the disk: each `done` is called once, at once or from the engine's thread.
class Engine {
 public:
  using Log = std::function<void(std::string_view)>;

  // The store must outlive it. `folder` is for bundles.
  [[nodiscard]] static Result<std::unique_ptr<Engine>> start(const Settings& settings, Store& store,
                                                             const std::string& folder, Log log);
  virtual ~Engine() = default;

  virtual void report(std::string node, std::vector<AgentReport> reports,
                      std::function<void(Outcome<Reply>)> done) = 0;
  // For all of the nodes, or for none. Order::Verb::kResume takes no node.
  virtual void order(std::vector<std::string> nodes, Order order,
                     std::function<void(Outcome<void>)> done) = 0;
  // `by` is for the audit.
  virtual void add_probe(ProbeResult result, std::string by, std::function<void(Outcome<void>)> done) = 0;

  // Waits for the commands that run. From now on no agent is asked to make ready for a repair; all else goes
  // on.
  virtual void wind_down() = 0;

  // Holds up the engine while it runs.
  virtual void read(const std::function<void(const Fleet&, const Vitals&)>& reader) const = 0;
};

}  // namespace backstay::fleet
