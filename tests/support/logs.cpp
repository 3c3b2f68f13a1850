#include "support/logs.h"

#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"

namespace backstay {

Outcome backstay(const std::vector<std::string>& words) { return run(all_commands(), words); }

std::vector<Json> glyphs_of(std::string_view text, std::string_view name) {
  const Scratch scratch;
  return backstay({"glyphs", scratch.write(fmt::format("logs/{}", name), text), "--json"}).json_lines();
}

Names column(const std::vector<Json>& rows, std::string_view key) {
  Names values;
  values.reserve(rows.size());
  for (const Json& row : rows) values.push_back(row[key].text);
  return values;
}

Json diagnosis_of(std::string_view text, std::string_view name) {
  const Scratch scratch;
  return backstay({"diagnose", scratch.write(fmt::format("logs/{}", name), text), "--json"}).json();
}

TestFleet::TestFleet(int hosts, unsigned seed, Duration gap)
    : random_(seed), syslogs_(hosts), sels_(hosts), bmc_errors_(hosts) {
  for (int host = 0; host < hosts; ++host) {
    for (Duration when = -24h; when < 28min; when += gap / 2 + gap * (random_() % 1000) / 1000)
      syslog(host, when, routine_line());
    syslog(host, 29min + std::chrono::seconds(random_() % 60), routine_line());
  }
}

Names TestFleet::names(int first, int last) {
  Names all;
  for (int host = first; host <= last; ++host) all.push_back(name(host));
  std::ranges::sort(all);
  return all;
}

std::string TestFleet::routine_line() {
  std::string word(6, 'a');
  for (char& c : word) c = static_cast<char>('g' + random_() % 20);
  switch (random_() % 4) {
    case 0:
      return fmt::format("systemd[1]: session-{}.scope: Deactivated successfully.", random_() % 9999);
    case 1:
      return fmt::format("kernel: device veth{:08x} left promiscuous mode", random_());
    case 2:
      return fmt::format("sshd[{}]: Accepted publickey for {} from 192.0.2.7", random_() % 9999, word);
    default:
      return "slurmstepd[7]: done with job";
  }
}

void TestFleet::syslog(int host, Duration when, std::string_view text) { syslogs_[host].emplace(when, text); }

void TestFleet::sel(int host, Duration when, std::string_view sensor_and_event) {
  sels_[host].emplace(when, sensor_and_event);
}

void TestFleet::stop(int host, Duration when) {
  cut(host, when);
  syslog(host, when - std::chrono::seconds(1 + random_() % 18), routine_line());
}

void TestFleet::crash(int host, Duration when) {
  stop(host, when);
  for (int repeat = 0; repeat < 3; ++repeat)
    sel(host, when + std::chrono::seconds(random_() % 2), "Processor CPU1 Status | IERR");
}

void TestFleet::boot(int host, Duration when, std::string_view kernel) {
  sel(host, when - 90s, "System Boot Initiated #0x83 | Initiated by power up");
  syslog(host, when, fmt::format("kernel: [    0.000000] Linux version {} (build@example) #1 SMP", kernel));
}

std::string TestFleet::write() {
  std::string inventory = "host,rack,parity\n";
  for (int host = 0; host < std::ssize(syslogs_); ++host) {
    inventory += fmt::format("n{},r{},{}\n", host, host / 8, host % 2 == 0 ? "even" : "odd");
    std::string text;
    for (const auto& [when, line] : syslogs_[host])
      text += fmt::format("{} n{} {}\n", format_time(kNoon + when), host, line);
    scratch_.write(fmt::format("logs/n{}/syslog", host), text);
    text.clear();
    for (const auto& [when, line] : sels_[host]) {
      const Civil c = to_civil(kNoon + when + bmc_errors_[host]);
      text += fmt::format("{:4x} | {:02}/{:02}/{} | {:02}:{:02}:{:02} | {} | Asserted\n", text.size() / 50,
                          c.month, c.day, c.year, c.hour, c.minute, c.second, line);
    }
    scratch_.write(fmt::format("logs/n{}/sel.txt", host), text);
  }
  for (const auto& [name, text] : files_) scratch_.write("logs/" + name, text);
  scratch_.write("inventory.csv", inventory);
  return scratch_.path("logs");
}

Json TestFleet::diagnose() {
  return backstay({"diagnose", write(), "--inventory", scratch_.path("inventory.csv"), "--json"}).json();
}

Json only_incident(const Json& diagnosis) {
  const auto& incidents = diagnosis["incidents"].items;
  EXPECT_EQ(incidents.size(), 1U) << join(column(incidents, "summary"), "\n");
  return incidents.empty() ? Json() : incidents.front();
}

std::string first_cause(const Json& incident) {
  Names parts;
  for (const Json& cause :
       std::span(incident["common_causes"].items).first(incident["common_causes"].items.empty() ? 0 : 1)) {
    for (const Json& part : cause["where"].items) parts.push_back(part.key + "=" + part.text);
  }
  std::ranges::sort(parts);
  return join(parts, " ");
}

}  // namespace backstay
