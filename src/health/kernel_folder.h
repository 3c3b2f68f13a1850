#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/shape.h"
#include "catalog/catalog.h"
#include "health/config.h"
#include "health/kernel_events.h"
#include "health/kernel_links.h"
#include "health/kernel_noise.h"
#include "logs/record.h"

namespace backstay::health::kernel {

// What journalctl puts between two boots. The readers give no record for it.
bool is_boot_marker(std::string_view line);

// Folds the records of a log into the events and outages of its last boot, in bounded memory. The catalogue
// and the configuration must outlive it.
class Folder {
 public:
  Folder(const Catalog& catalog, const Config& config, std::string file);

  // `may_reboot` says that a stamp which steps back is a new boot.
  void add(const Record& record, Time time, bool may_reboot);
  // Whether something that may change a verdict has come since the last write().
  bool has_news() const { return has_news_; }

  // Why the records so far are no kernel log; or empty.
  std::string why_no_log() const;
  // Why those since the last call are not one host's; or empty.
  std::string take_why_no_single_host();
  // Of a record that is no log's, such as a row of nvidia-smi.
  void add_other(const Record& record) { likeness_.add(record); }

  // At the journal's marker.
  void mark_boot();
  // For a log that may have lost its first lines.
  void booted_at(Time time) { noise_.boot(time); }
  void expect_reset(bool expected) { noise_.expect_reset(expected); }
  // Also leaves out what is yet to be added.
  void forget_before(Time time);
  void shift(Duration by);
  // Adds to `log` what restore() needs.
  std::vector<Reading> write(Reading log);
  void restore(const Reading& log, const Readings& remembered);
  // For a log that is read again from its start, which may have been rotated away.
  void carry(const Readings& remembered);

 private:
  std::optional<Match> classify(const Record& record);
  bool steps_back(const Record& record);
  void follow_boots(const Record& record, Time time, bool is_banner, bool may_reboot);
  // What happened after `until` stays.
  void start_boot(Time until);

  void add_match(Match match, const Sighting& sighting, std::optional<Duration> uptime);
  void add_recovery(const Match& match);
  void add_link_change(const Record& record, const Sighting& sighting);

  const Catalog& catalog_;
  const Config& config_;
  std::string file_;
  Shaper shaper_;
  std::unordered_map<std::uint64_t, Catalog::Candidates> candidates_;  // by the hash of a shape
  Events events_;
  Events earlier_;
  Outages outages_;
  Noise noise_;
  HostNames hosts_;
  Likeness likeness_;
  Time last_;  // of the record before
  Time since_ = Time::min();
  std::optional<Match> previous_;  // of the record before, if that was counted
  std::string marked_message_;     // of the record before, if it says that it was injected
  bool previous_announces_ = false;
  std::optional<Duration> uptime_;
  std::uint32_t section_ = 0;
  bool has_news_ = false;
};

}  // namespace backstay::health::kernel
