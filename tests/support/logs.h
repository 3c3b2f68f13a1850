#pragma once

#include <chrono>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "support/support.h"

namespace backstay {

using namespace std::chrono_literals;
using Names = std::vector<std::string>;

// A command line of the whole program.
Outcome backstay(const std::vector<std::string>& words);

// The rows of "glyphs --json" for a file with this text.
std::vector<Json> glyphs_of(std::string_view text, std::string_view name = "log");
// One key of each.
Names column(const std::vector<Json>& rows, std::string_view key);

// The diagnosis of a file with this text.
Json diagnosis_of(std::string_view text, std::string_view name = "n1.log");

// Hosts n0, n1, ... in racks of eight, with routine syslogs. Times are given from the incident, kNoon.
class TestFleet {
 public:
  static constexpr Time kNoon = std::chrono::sys_days(std::chrono::year(2026) / 3 / 17) + 12h;

  // Each log covers the day before, with a line about every `gap`, and goes on for half an hour.
  TestFleet(int hosts, unsigned seed, Duration gap = 20min);

  static std::string name(int host) { return fmt::format("n{}", host); }
  // Sorted as the diagnosis sorts them.
  static Names names(int first, int last);

  void syslog(int host, Duration when, std::string_view text);
  void sel(int host, Duration when, std::string_view sensor_and_event);
  void file(int host, std::string_view name, std::string text) {
    files_[fmt::format("n{}/{}", host, name)] = std::move(text);
  }
  // The host's syslog is collected at this time.
  void cut(int host, Duration when) {
    syslogs_[host].erase(syslogs_[host].upper_bound(when), syslogs_[host].end());
  }
  // The host's syslog has a last routine line shortly before, and none after.
  void stop(int host, Duration when);
  // It stops, and its BMC logs an IERR.
  void crash(int host, Duration when = 0s);
  void boot(int host, Duration when, std::string_view kernel = "6.8.0-45");
  void set_bmc_error(int host, Duration error) { bmc_errors_[host] = error; }

  // Writes logs/ and inventory.csv, and returns the folder of logs.
  std::string write();
  Json diagnose();
  const Scratch& scratch() const { return scratch_; }

 private:
  std::string routine_line();

  Scratch scratch_;
  std::mt19937 random_;
  std::vector<std::multimap<Duration, std::string>> syslogs_;
  std::vector<std::multimap<Duration, std::string>> sels_;
  std::vector<Duration> bmc_errors_;
  std::map<std::string, std::string> files_;
};

// The only incident, or a failed test.
Json only_incident(const Json& diagnosis);
// "rack=r1", or "a=1 b=2", of an incident's first common cause; empty if it has none.
std::string first_cause(const Json& incident);

}  // namespace backstay
