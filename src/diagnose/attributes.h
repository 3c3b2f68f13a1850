#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "correlate/inventory.h"
#include "diagnose/story.h"

namespace backstay {

// What is known of each host: its row of the inventory, and what its logs give for free.
class Attributes {
 public:
  // Adds a warning for hosts that match nothing on the other side.
  Attributes(const std::vector<Story>& stories, const Inventory& inventory,
             std::vector<std::string>& warnings);

  bool has_inventory() const { return !inventory_.hosts.empty(); }

  // `failed` holds indexes into the stories. Versions are taken as of `when`, since they may have been rolled
  // back.
  std::vector<CommonCause> common_causes(const std::set<std::size_t>& failed, std::optional<Time> when) const;
  // What that searches.
  Population population(const std::set<std::size_t>& failed, std::optional<Time> when) const;

  // Hosts are numbered as the stories are, and then come those that only the inventory names.
  std::size_t host_count() const { return row_of_.size() + unlogged_rows_.size(); }
  const std::string& name_of(std::size_t host) const;
  std::optional<std::size_t> row_of(std::size_t host) const;
  const Inventory& inventory() const { return inventory_; }
  // All that is known of a host.
  Where describe(std::size_t host, std::optional<Time> when) const;

  // Whether there are too few healthy hosts in the logs to compare with, so that those which only the
  // inventory names are taken to be healthy.
  bool assumes_unlogged_are_healthy(const std::set<std::size_t>& failed) const;

 private:
  std::vector<Attribute> from_logs(std::optional<Time> when) const;

  const std::vector<Story>& stories_;
  const Inventory& inventory_;
  std::vector<std::optional<std::size_t>> row_of_;  // for each story
  std::vector<std::size_t> unlogged_rows_;
};

// "n[1-3], login1 and 12 more"
std::string some_hosts(const std::vector<std::string>& hosts, std::size_t most_bytes = 60);

}  // namespace backstay
