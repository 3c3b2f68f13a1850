#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "base/text.h"
#include "correlate/common_cause.h"

namespace backstay {

// The suite tries a few seeds; BACKSTAY_SEEDS=1000 turns it into a measurement.
inline std::uint64_t seeds_or(std::uint64_t few) {
  const char* asked = std::getenv("BACKSTAY_SEEDS");
  return parse_u64(asked != nullptr ? asked : "").value_or(few);
}

// A seeded fleet in racks of 10, with 2 racks to a PDU and 4 to a CDU. Versions are drawn for each host:
// vendor (3 values), bios (4), bmc (3), switch (4), nic (3), kernel (2) and driver (3), as "v0", "v1" and so
// on.
class Fleet {
 public:
  Fleet(std::size_t hosts, std::uint32_t seed) : random_(seed) {
    population.failed.resize(hosts);
    add("serial", [](std::size_t host) { return host; });
    add("site", [](std::size_t) { return 0; });
    add("rack", [](std::size_t host) { return host / 10; });
    add("pdu", [](std::size_t host) { return host / 20; });
    add("cdu", [](std::size_t host) { return host / 40; });
    add_random("vendor", 3);
    add_random("bios", 4);
    add_random("bmc", 3);
    add_random("switch", 4);
    add_random("nic", 3);
    add_random("kernel", 2);
    add_random("driver", 3);
  }

  template <typename NumberOfHost>
  void add(const std::string& name, NumberOfHost number) {
    Attribute attribute{.name = name};
    for (std::size_t host = 0; host < size(); ++host)
      attribute.values.push_back("v" + std::to_string(number(host)));
    population.attributes.push_back(std::move(attribute));
  }
  void add_random(const std::string& name, std::uint32_t values) {
    add(name, [&](std::size_t) { return random_() % values; });
  }

  // Each host that `where` picks out fails with this chance.
  void fail(const Where& where, double chance) {
    for (std::size_t host = 0; host < size(); ++host) {
      if (has(host, where) && draw() < chance) population.failed[host] = true;
    }
  }

  bool has(std::size_t host, const Where& where) {
    for (const auto& [name, value] : where) {
      if (values(name)[host] != value) return false;
    }
    return true;
  }
  std::vector<std::string>& values(const std::string& name) {
    std::size_t index = 0;
    while (population.attributes.at(index).name != name) ++index;
    return population.attributes[index].values;
  }
  std::size_t size() const { return population.failed.size(); }
  // From 0 to 1. The standard's distributions differ between libraries; its engines do not.
  double draw() { return static_cast<double>(random_()) / 4294967296.0; }

  std::vector<CommonCause> causes() const { return find_common_causes(population); }
  std::vector<Where> wheres() const {
    std::vector<Where> found;
    for (const auto& cause : causes()) found.push_back(cause.where);
    return found;
  }

  Population population;

 private:
  std::mt19937 random_;
};

}  // namespace backstay
