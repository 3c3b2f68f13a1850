#pragma once

#include "os/terminal.h"
#include "replica/replicator.h"

namespace backstay::replica {

struct Ends {
  std::string source;
  std::string replica;
};

// Without its newline.
std::string event_line(const Event& event);
std::string activity_line(const ReplicationState& state);
std::string replication_text(const Ends& ends, const ReplicationState& state, Time now, Terminal terminal);
// `events` are those to be listed in it.
std::string replication_json(const Ends& ends, const ReplicationState& state,
                             const std::vector<Event>& events, Time now, bool on_one_line);
std::string replication_metrics(const Ends& ends, const ReplicationState& state, Time now);

}  // namespace backstay::replica
