#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "formats/json.h"

namespace backstay {

// One collective, send or receive in PyTorch's flight recorder.
struct FlightEntry {
  enum class State {
    kScheduled,
    kStarted,
    kCompleted,
    kEnded,  // Gloo is done with it, and does not record whether it failed
  };

  std::int64_t order = 0;  // among the entries of all groups
  std::int64_t seq = 0;    // of collectives, or of sends and receives
  bool is_p2p = false;
  std::optional<std::uint32_t> own_index;  // of a send or a receive, within the group
  std::optional<std::uint32_t> peer_index;
  std::string op;    // "all_reduce"
  std::string call;  // all that the members must agree on: "all_reduce of Float[4160]"
  State state = State::kScheduled;
  bool retired = false;
  std::optional<Time> created;
  std::int64_t timeout_ms = 0;
  std::string caller;  // the innermost frame outside PyTorch: "step (train.py:25)"

  bool is_unfinished() const { return state < State::kCompleted; }
};

struct FlightGroup {
  std::string description;
  std::vector<std::uint32_t> members;  // global ranks, by their index in the group; empty if not known
  std::optional<std::int64_t> enqueued;
  std::optional<std::int64_t> completed;
  std::vector<FlightEntry> entries;  // oldest first
};

struct FlightDump {
  std::map<std::string, FlightGroup> groups;  // by the name that all members use
  std::uint32_t world_size = 0;               // at least
};

inline constexpr std::string_view kDefaultGroup = "0";

// Whether a file with these first bytes seems to be a dump, as JSON or as a pickle.
bool starts_flight_dump(std::string_view start);

// Nothing if the document is not a dump.
std::optional<FlightDump> read_flight_json(const Json& json);
[[nodiscard]] Result<FlightDump> read_flight_pickle(std::string_view bytes);

}  // namespace backstay
