#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "chaos/injector.h"

// An experiment as docs/chaos-experiments.md describes it, with all resolved: variables are replaced, paths
// are absolute, and the node and the rank are drawn.
namespace backstay::chaos {

struct PrometheusAccess {
  std::string url;  // empty if the experiment names none
  std::string token_file;
  std::string ca_file;
  Duration scrape_interval = std::chrono::seconds(15);
};

// Where a number comes from.
struct Measure {
  enum class Source : std::uint8_t { kPromql, kCommand, kRunLog };

  Source source = Source::kCommand;
  std::string text;  // the query, or the log's path
  std::vector<std::string> command;
  std::optional<Duration> rate;  // it is a counter, and this the window of its rate
  Duration every = std::chrono::seconds(1);
  Duration lag{};  // how long a reading may go on showing the past
};

struct Bounds {
  std::optional<double> at_least;
  std::optional<double> at_most;

  bool admit(double value) const {
    return value >= at_least.value_or(value) && value <= at_most.value_or(value);
  }
};

struct SteadyState {
  Measure measure;
  Bounds bounds;
  std::optional<double> within;  // a share of the baseline
  Duration hold = std::chrono::seconds(10);
  Duration wait = std::chrono::minutes(2);

  bool is_less_better() const { return bounds.at_most && !bounds.at_least; }
};

// The response chain, in order. No expectation has the last.
enum class Link : std::uint8_t { kDetected, kAlerted, kScheduled, kRecovered, kPlacement };
inline constexpr std::array<std::string_view, 5> kLinkNames{"detected", "alerted", "scheduled", "recovered",
                                                            "placement"};
constexpr std::string_view link_name(Link link) { return kLinkNames.at(static_cast<std::size_t>(link)); }

struct Expectation {
  enum class By : std::uint8_t {
    kAlert,
    kPromql,
    kCommand,
    kLog,
    kRunEvent,
    kSlurmNode,
    kSlurmJob,
    kKubernetesNode,
    kSteadyState
  };

  Link link = Link::kDetected;
  Duration within{};  // of the fault's start
  By by = By::kSteadyState;
  std::string subject;  // the alert, the query, the event, the node or the job
  std::vector<std::string> command;
  std::string log;
  std::string matches;
  std::map<std::string, std::string> where;  // an alert's labels, or an event's keys
  Bounds bounds;
  std::vector<std::string> states;  // Slurm's, in capitals; any will do
  bool cordoned = false;
  std::string taint;
  std::string condition;  // "TYPE=STATUS"
};
// The key that states each, but for the last.
inline constexpr std::array<std::string_view, 8> kExpectationKeys{
    "alert", "promql", "command", "log", "run_event", "slurm_node", "slurm_job", "kubernetes_node"};

struct AbortRule {
  Measure measure;
  Bounds safe;
  Duration lasting{};  // for which it may lie outside them
};

struct Safety {
  std::size_t nodes = 1;
  Limits limits;
  Duration max_duration{};
  std::vector<AbortRule> aborts;
};

struct PlacementRule {
  enum class Wants : std::uint8_t { kNothing, kAvoidance, kSameness };

  Wants wants = Wants::kNothing;
  std::vector<std::string> command;
  Duration within{};  // of avoidance
};

inline constexpr std::array<std::string_view, 4> kViaNames{"local", "ssh", "slurm", "kubernetes"};

struct Experiment {
  std::string name;
  std::string file;    // as the user gave it
  std::string folder;  // from which its commands start
  std::string id;      // of the run
  std::string work;    // ${work}; it exists only during the run
  std::uint64_t seed = 0;
  bool is_drawn = false;  // the seed had a choice to make

  PrometheusAccess prometheus;
  SteadyState steady_state;
  Fault fault;  // find_kind() knows its kind
  Route route;
  std::vector<Expectation> expect;  // in the order of the chain
  Safety safety;
  PlacementRule placement;

  std::string job_output() const { return work + "/job.out"; }
};

// All that reading an experiment takes from outside its text.
struct ExperimentSetting {
  std::string file;
  std::string folder;
  std::string id;
  std::string work;
  std::string backstay;
  std::string host;  // this one
  std::uint64_t seed = 0;
  std::function<std::string(const std::string&)> variable;  // empty if it is not set
};

// An error starts "file:line:column: ".
[[nodiscard]] Result<Experiment> parse_experiment(std::string_view text, const ExperimentSetting& setting);
// Changes nothing. Each call gives a new id, so load it again for each run.
[[nodiscard]] Result<Experiment> load_experiment(const std::string& path, std::uint64_t seed,
                                                 const std::string& id = new_run_id());
// For when the user gives none.
std::uint64_t random_seed();

// In experiment_words.cpp, for people.
std::string number_text(double value);                      // to four digits
std::string span_text(Duration duration);                   // "0.4s", "12.5s", "7m 30s"
std::string measure_text(const Measure& measure);           // "the rate of `cat steps`"
std::string steady_text(const SteadyState& steady);         // "... is at least 5 for 10s"
std::string expectation_text(const Expectation& expected);  // "the alert GpuLost fires"
std::string abort_text(const AbortRule& rule);              // "... is below 2 for 5s"
std::string placement_text(const Experiment& experiment);   // "the next job avoids n1"
std::string target_text(const Fault& fault);                // "rank 1 of Slurm job 12 on n1"

}  // namespace backstay::chaos
