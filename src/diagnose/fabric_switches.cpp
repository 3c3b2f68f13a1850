#include "diagnose/fabric_switches.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/fabric_evidence.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxNamed = 4;

std::string names_of(const FabricMap& map, const FabricLines& switches) {
  std::set<std::string> distinct;
  for (const FabricLine& line : switches) distinct.insert(to_string(map.nodes()[line.port.node]));
  std::vector<std::string> names(distinct.begin(), distinct.end());
  names.resize(std::min(names.size(), kMaxNamed));
  return join(names, ", ") +
         (distinct.size() > kMaxNamed ? fmt::format(" and {} more", distinct.size() - kMaxNamed) : "");
}

bool is_part_of(const Incident& incident, const SwitchLoss& loss, const std::set<std::string>& hosts) {
  if (!incident.glyph.starts_with("ib.") || !incident.start) return false;
  const auto is_behind = [&](const std::string& host) { return hosts.contains(host); };
  const auto behind = std::ranges::count_if(incident.affected, is_behind);
  return loss.when.is_near({*incident.start, *incident.start}, 1min) &&
         behind * 2 > std::ssize(incident.affected);
}

void put_loss_into_words(const FabricMap& map, const SwitchLoss& loss, Incident& incident) {
  const bool several = std::ranges::any_of(
      loss.switches, [&](const FabricLine& line) { return line.port != loss.switches.front().port; });
  incident.component = names_of(map, loss.switches);
  incident.what = fmt::format(
      "InfiniBand {} {} left the fabric{}.", several ? "switches" : "switch", incident.component,
      incident.affected.empty() ? "" : ", cutting off " + counted(incident.affected.size(), "host"));
  incident.cause =
      several ? "They left together, so look for a feed or a path to the subnet manager that they share."
              : "";
  incident.action = fmt::format("Check the power, the log and the uplinks of {}. The hosts need no repair.",
                                incident.component);
  incident.undetermined = {"Whether it failed, lost its power or its uplinks, or was restarted on purpose."};
}

std::string_view verb_of(const LinkFault& fault) {
  if (fault.glyph == "ib.link_flap") return "keeps going down";
  return fault.glyph == "ib.link_errors" ? "has had many errors" : "is degraded";
}

Incident link_incident(const FabricFaults& faults, const LinkFault& fault) {
  const FabricMap& map = faults.map;
  const FarEnd* far = map.far_end(fault.port);
  const bool is_flap = fault.glyph == "ib.link_flap";
  const bool port_is_known = fault.port.number != 0 || !map.nodes()[fault.port.node].is_switch;
  const std::string link = fmt::format("{} {}", far != nullptr ? "between" : "of", ends_of(map, fault.port));
  Incident incident{
      .category = Category::kFabric,
      .hardware = true,
      .confidence = is_flap && port_is_known ? Confidence::kHigh : Confidence::kMedium,
      .severity = is_flap ? Severity::kError : Severity::kWarning,
      .glyph = std::string(fault.glyph),
      .component = map.name_of(far != nullptr && fault.port.number == 0 ? far->port : fault.port),
      .what = fmt::format("{} InfiniBand link {} {}.", port_is_known ? "The" : "An", link, verb_of(fault)),
      .action =
          fmt::format("Clean, reseat or replace the cable {}. If it has a twin, disable it with ibportstate "
                      "until then, so that traffic goes round it.",
                      link)};
  if (fault.lines.front().remark->has_date()) {
    incident.start = fault.lines.front().when().first;
    incident.end = std::max(*incident.start, fault.lines.back().when().first);
  }
  if (!port_is_known) {
    incident.action = fmt::format(
        "Run ibqueryerrors --report-port and find the port of {} whose LinkDownedCounter "
        "rises. Then clean, reseat or replace its cable.",
        map.name_of(fault.port));
    incident.undetermined.emplace_back("Which port: a switch's report of a change names none.");
  } else if (far == nullptr) {
    incident.undetermined.emplace_back("What is at the other end: add the output of iblinkinfo.");
  }
  add_link_findings(faults, fault.port, incident);
  return incident;
}

// A job that died of network errors at that time, and whose logs point at no host, died of this.
void add_with_its_jobs(Incident fault, TimeSpan when, std::vector<Incident>& incidents) {
  std::erase_if(incidents, [&](const Incident& other) {
    if (!fault.start || !other.start || other.category != Category::kFabric ||
        !other.glyph.starts_with("job.") || !other.host.empty() ||
        !when.is_near({*other.start, *other.start}, 3min))
      return false;
    std::ranges::copy(other.jobs, std::back_inserter(fault.jobs));
    std::ranges::copy(other.evidence, std::back_inserter(fault.evidence));
    return true;
  });
  if (!fault.jobs.empty())
    say(fault.what, fault.jobs.size() == 1 ? "That ended the job."
                                           : fmt::format("That ended {} jobs.", fault.jobs.size()));
  incidents.push_back(std::move(fault));
}

}  // namespace

void add_lost_switches(const FabricFaults& faults, std::vector<Incident>& incidents) {
  for (const SwitchLoss& loss : faults.losses) {
    std::set<std::string> hosts;
    for (const FabricLine& line : loss.adapters) hosts.insert(faults.map.nodes()[line.port.node].host);
    hosts.erase("");
    const auto parts = std::ranges::stable_partition(
        incidents, [&](const Incident& incident) { return !is_part_of(incident, loss, hosts); });
    Incident whole = parts.empty() ? Incident() : parts.front();
    const auto evidence = std::exchange(whole.evidence, {});
    whole.jobs.clear();
    for (const Incident& part : parts) {
      hosts.insert(part.affected.begin(), part.affected.end());
      std::ranges::copy(part.jobs, std::back_inserter(whole.jobs));
    }
    incidents.erase(parts.begin(), parts.end());

    whole.category = Category::kFabric;
    whole.glyph = "ib.switch_lost";
    whole.hardware = true;
    whole.confidence = Confidence::kHigh;
    whole.severity = Severity::kError;
    whole.start = loss.when.first;
    whole.end = loss.when.last;
    whole.host.clear();
    whole.rank.reset();
    whole.affected.assign(hosts.begin(), hosts.end());
    whole.searched_for_common_cause = !whole.common_causes.empty();
    put_loss_into_words(faults.map, loss, whole);
    for (const FabricLine& line : std::span(loss.switches).first(std::min(loss.switches.size(), kMaxNamed)))
      cite(line, whole);
    std::ranges::copy(evidence, std::back_inserter(whole.evidence));
    add_with_its_jobs(std::move(whole), loss.when, incidents);
  }
}

void add_hostless_links(const FabricFaults& faults, std::set<FabricPort> told,
                        std::vector<Incident>& incidents) {
  for (const LinkFault& fault : faults.links) {
    if (!faults.map.nodes()[fault.port.node].host.empty() || !told.insert(fault.port).second) continue;
    const TimeSpan when{fault.lines.front().when().first, fault.lines.back().when().last};
    add_with_its_jobs(link_incident(faults, fault), when, incidents);
  }
}

}  // namespace backstay
