#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "demo/fleet.h"
#include "demo/machine.h"
#include "demo/random.h"

namespace backstay::demo {

using Group = std::vector<Machine*>;

// A healthy fleet with two days of history, in which a scenario then plants its incident.
// That history ends 12 hours before the incident, so a scenario has the hours since to itself.
class World {
 public:
  explicit World(const FleetSpec& spec);

  // Both are in random order, so the first few of a group are a random sample.
  Group everyone();
  Group having(std::string Machine::* field, std::string_view value);

  // Adds a syslog line; `pattern` is filled as by Random::fill.
  void log(Machine& machine, Time time, std::string_view pattern);
  // A line that few hosts ever log, and that means nothing.
  void log_oddity(Machine& machine, Time time);
  // Shuts down in good order. Returns when the kernel starts again.
  Time reboot(Machine& machine, Time time);
  // Moves the collection of the logs, which is otherwise half an hour after the incident. Call it first.
  void collect_at(Time time);

  Random random;
  Time incident;  // a whole second
  std::vector<Machine> machines;
  Truth truth;

 private:
  void start(Machine& machine);
  void add_background();
  Time background_time();
  Duration self_test();
};

// The machine stops without a shutdown and stays down.
inline void halt(Machine& machine, Time time) { machine.uptimes.back().end = time; }

}  // namespace backstay::demo
