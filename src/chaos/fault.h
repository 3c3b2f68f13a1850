#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace backstay::chaos {

// A process opts in by having this in its environment. In a job that an experiment starts, it is the run's
// id.
inline constexpr const char* kOptInVariable = "BACKSTAY_CHAOS";

// Which job a fault is aimed at. A process belongs to it if it fits all that is given.
struct Workload {
  std::vector<std::string> start;  // the runner starts this, and ends it
  std::string started_as;          // then the value of kOptInVariable in its processes
  std::string pid_file;            // that process and its descendants
  std::string command;             // a part of the command line
  std::string slurm_job;
  std::string pod;               // NAMESPACE/NAME
  std::optional<unsigned> rank;  // by $RANK, or else $SLURM_PROCID

  bool is_given() const {
    return !start.empty() || !started_as.empty() || !pid_file.empty() || !command.empty() ||
           !slurm_job.empty() || !pod.empty();
  }
};

struct Parameter {
  // kPath is made absolute. kShare is "30%". kBytes is "512MiB". kWords is a list, such as a command.
  enum class Type : std::uint8_t { kText, kPath, kCount, kShare, kDuration, kBytes, kFlag, kWords };
  enum class Need : std::uint8_t { kOptional, kRequired };

  std::string_view name;
  Type type = Type::kText;
  std::string_view help;
  std::string_view otherwise;  // the default, as a user would write it; empty for none
  Need need = Need::kOptional;
  std::vector<std::string_view> choices;  // if it has only these
};

// The error says what was expected, and names no place.
[[nodiscard]] Result<void> check_value(const Parameter& parameter, const std::vector<std::string>& words);

struct Fault {
  std::string kind;  // "traffic.loss"
  std::string node;
  Workload workload;
  Duration duration{};
  // Checked, with defaults filled in, as the user spelled them.
  std::map<std::string, std::vector<std::string>, std::less<>> parameters;

  // These give empty or zero for what is absent.
  bool has(std::string_view name) const { return parameters.contains(name); }
  std::string text(std::string_view name) const;
  std::vector<std::string> words(std::string_view name) const;
  std::uint64_t count(std::string_view name) const;
  double share(std::string_view name) const;  // from 0 to 1
  Duration length(std::string_view name) const;
  std::uint64_t bytes(std::string_view name) const;
  bool flag(std::string_view name) const;
};

}  // namespace backstay::chaos
