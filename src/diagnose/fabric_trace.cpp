#include <algorithm>
#include <set>

#include "base/text.h"
#include "diagnose/fabric.h"
#include "diagnose/fabric_evidence.h"
#include "diagnose/fabric_guess.h"
#include "diagnose/fabric_switches.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;
using Ports = std::vector<FabricPort>;

constexpr std::size_t kMaxLinksTold = 8;

// What a host's own logs say of the links that went down in an incident.
struct OwnAccount {
  std::vector<TimeSpan> drops;
  std::set<std::string_view> devices;
};

OwnAccount own_account(const Story& story, const Incident& incident) {
  OwnAccount account;
  for (const Event& event : story.events) {
    if (!event.is("ib.link_down")) continue;
    if (event.is_timed() && incident.start) {
      if (!TimeSpan{event.first, event.last}.is_near(
              {*incident.start, incident.end.value_or(*incident.start)}, 1h))
        continue;
      account.drops.push_back({event.first, event.last});
    }
    if (incident.affected.size() == 1 && !may_be_same_component(event.burst->component, incident.component))
      continue;
    for (auto word : split(event.burst->text, ' ')) {
      if (word.ends_with(':')) word.remove_suffix(1);
      if ((word.starts_with("mlx") || word.starts_with("ibp")) && is_digit(word.back()))
        account.devices.insert(word);
    }
  }
  return account;
}

class Tracer {
 public:
  explicit Tracer(const std::vector<Story>& stories) : stories_(stories), faults_(judge_fabric(stories)) {
    for (const LinkFault& fault : faults_.links) faulty_.insert(fault.port);
  }

  void trace(std::vector<Incident>& incidents) {
    if (map().empty()) return;
    add_lost_switches(faults_, incidents);
    for (Incident& incident : incidents) {
      if (incident.category != Category::kFabric || incident.glyph.starts_with("net.") ||
          incident.glyph == "ib.switch_lost")
        continue;
      if (!incident.host.empty()) {
        trace_one_host(incident);
      } else {
        trace_many_hosts(incident);
      }
    }
    add_hostless_links(faults_, told_, incidents);
  }

 private:
  const FabricMap& map() const { return faults_.map; }

  OwnAccount account_of(std::string_view host, const Incident& incident) const {
    const auto story = std::ranges::lower_bound(stories_, host, {}, &Story::host);
    return story != stories_.end() && story->host == host ? own_account(*story, incident) : OwnAccount();
  }

  // The host's adapters that the incident may be about, and whether it is about all of those.
  std::pair<Ports, bool> adapters_in(std::string_view host, const OwnAccount& account) const {
    Ports all = map().adapters_of(host);
    const auto device_of = [&](FabricPort port) { return std::string_view(map().nodes()[port.node].device); };
    const auto only = [&](auto accepts) {
      Ports some;
      std::ranges::copy_if(all, std::back_inserter(some), accepts);
      return some;
    };
    if (auto named = only([&](FabricPort port) { return account.devices.contains(device_of(port)); });
        !named.empty())
      return {named, true};
    // One that the fabric knows by another device's name is not it.
    if (!account.devices.empty())
      std::erase_if(all, [&](FabricPort port) {
        return device_of(port).starts_with(account.devices.begin()->substr(0, 3));
      });
    if (auto faulty = only([&](FabricPort port) { return faulty_.contains(port); }); !faulty.empty())
      return {faulty, true};
    if (auto left = only([&](FabricPort port) { return left_during(port, account.drops); }); !left.empty())
      return {left, true};
    return {all, all.size() == 1};
  }

  bool left_during(FabricPort adapter, const std::vector<TimeSpan>& drops) const {
    FabricLines lines = map().lines_at(adapter, "ib.sm.port_removed");
    if (const FarEnd* far = map().far_end(adapter)) {
      std::ranges::copy(map().lines_at(far->port, "ib.sm.port_down"), std::back_inserter(lines));
      std::ranges::copy(traps_of(map(), far->port.node), std::back_inserter(lines));
      if (!map().lines_at(far->port, "ib.port.down").empty()) return true;
    }
    return std::ranges::any_of(lines, [&](const FabricLine& line) {
      return std::ranges::any_of(drops,
                                 [&](const TimeSpan& drop) { return drop.is_near(line.when(), kSweepTime); });
    });
  }

  void trace_one_host(Incident& incident) {
    const OwnAccount account = account_of(incident.host, incident);
    const auto [adapters, certain] = adapters_in(incident.host, account);
    if (!certain && !adapters.empty()) {
      incident.undetermined.push_back(fmt::format("Which of its links it is: {}.", list_of(adapters)));
      return;
    }
    bool placed = false;
    for (const FabricPort adapter : adapters) {
      if (const FarEnd* far = map().far_end(adapter))
        name_switch_port(map().name_of(adapter), *far, incident);
      placed |= map().far_end(adapter) != nullptr;
      add_link_findings(faults_, adapter, incident);
    }
    if (placed) return;
    const auto guess = adapters.empty() || !account.drops.empty()
                           ? guess_switch_port(map(), incident.host, account.drops)
                           : std::nullopt;
    if (!guess) {
      incident.undetermined.emplace_back(
          "Which switch port it is: add the output of iblinkinfo or ibnetdiscover from a time when the link "
          "is up.");
      return;
    }
    name_switch_port(incident.host, *guess, incident);
    for (const FabricLine& line : guess->because) cite(line, incident);
    add_link_findings(faults_, guess->port, incident);
    told_.insert(guess->port);
  }

  void name_switch_port(std::string_view near, const FarEnd& far, Incident& incident) const {
    const std::string port = map().name_of(far.port);
    say(incident.cause,
        fmt::format("The link from {} {} {}.", near, far.is_guess ? "most likely ends at" : "ends at", port));
    say(incident.action, fmt::format("The cable runs from {} to {}.", near, port));
    if (incident.component.empty()) incident.component = port;
    if (far.port.number != 0) return;
    std::vector<std::string> numbers;
    for (const FabricPort free : free_ports(map(), far.port.node))
      numbers.push_back(std::to_string(free.number));
    incident.undetermined.push_back(
        fmt::format("Which port of {}{}: add the output of iblinkinfo from a time when the link is up.", port,
                    numbers.empty() ? "" : fmt::format(" (those down are {})", join(numbers, ", "))));
  }

  std::string list_of(const Ports& adapters) const {
    std::vector<std::string> links;
    for (const FabricPort adapter : std::span(adapters).first(std::min(adapters.size(), kMaxLinksTold)))
      links.push_back(ends_of(map(), adapter));
    if (adapters.size() > links.size())
      links.push_back(fmt::format("{} more", adapters.size() - links.size()));
    return join(links, "; ");
  }

  void trace_many_hosts(Incident& incident) const {
    Ports links;
    std::map<std::size_t, std::set<std::string_view>> hosts_behind;
    for (const std::string& host : incident.affected) {
      const auto [adapters, certain] = adapters_in(host, account_of(host, incident));
      for (const FabricPort adapter : adapters) {
        const FarEnd* far = map().far_end(adapter);
        if (far != nullptr) hosts_behind[far->port.node].insert(host);
        if (far != nullptr && certain) links.push_back(adapter);
      }
    }
    std::erase_if(hosts_behind,
                  [&](const auto& entry) { return entry.second.size() * 10 < incident.affected.size() * 9; });
    if (hosts_behind.size() == 1) {
      const std::string name = map().name_of({hosts_behind.begin()->first});
      incident.component = name;
      incident.searched_for_common_cause = !incident.common_causes.empty();
      say(incident.cause, fmt::format("These hosts' links all end at {}.", name));
      incident.action =
          fmt::format("Check the power, the log and the temperature of {} before any host or cable.", name);
    }
    if (!links.empty()) say(incident.cause, fmt::format("The links are between {}.", list_of(links)));
    for (const FabricPort link : std::span(links).first(std::min(links.size(), kMaxLinksTold)))
      cite(map().far_end(link)->because.back(), incident);
  }

  const std::vector<Story>& stories_;
  FabricFaults faults_;
  std::set<FabricPort> faulty_;
  std::set<FabricPort> told_;  // ports of switches that an incident of a host has taken as its own
};

}  // namespace

void trace_to_switch_ports(std::vector<Incident>& incidents, const std::vector<Story>& stories) {
  Tracer(stories).trace(incidents);
}

}  // namespace backstay
