#include "collect/ipmi.h"

#include "os/machine.h"
#include "os/process.h"

namespace backstay {
namespace {

constexpr std::string_view kFile = "ipmi-sel.txt";

// ipmitool says the same of a wrong password and of silence, unless it is verbose.
std::string_view outcome_of(const Finished& finished) {
  const std::string errors = lower(finished.errors);
  if (contains(errors, "rakp") || contains(errors, "cipher suite\n") || contains(errors, "privilege"))
    return kRefused;
  return contains(errors, "address lookup") || finished.end == Finished::End::kInterrupted ? kUntested
                                                                                           : kUnreachable;
}

}  // namespace

HostNote collect_by_ipmi(const BmcAddress& address, const Credentials& credentials, const Deadline& deadline,
                         Bundle& bundle, const std::string& folder) {
  const auto ask = [&](std::initializer_list<std::string> command) {
    // -E takes the password from the environment. The USER level can read, and can change nothing.
    std::vector<std::string> words{
        "ipmitool",       "-I", "lanplus", "-H",  address.name, "-p", std::to_string(address.port), "-U",
        credentials.user, "-E", "-L",      "USER"};
    if (!address.cipher.empty()) words.insert(words.end(), {"-C", address.cipher});
    words.insert(words.end(), command);
    return run_program({.arguments = std::move(words),
                        .environment = {{"IPMI_PASSWORD", credentials.password},
                                        {"IPMITOOL_PASSWORD", ""},
                                        {"TZ", "UTC"},
                                        {"LC_ALL", "C"}},
                        .time_limit = deadline.left()});
  };
  HostNote note;
  const auto info = ask({"-v", "mc", "info"});
  if (!info || !info->succeeded()) {
    note.reach("ipmi", info ? outcome_of(*info) : kUntested, info ? info->complaint() : info.error().message);
    return note;
  }
  note.reach("ipmi", kOk);
  note_bmc_facts(info->output, note);
  if (const auto time = ask({"sel", "time", "get"})) note_sel_time(time->output, kFile, note);
  const auto log = ask({"sel", "elist"});
  if (log) bundle.write(fmt::format("{}/{}", folder, kFile), log->output);
  if (log && log->succeeded()) {
    note.probe("ipmi-sel", kOk);
  } else {
    note.probe("ipmi-sel", log && !log->output.empty() ? kCut : kFailed,
               log ? log->complaint() : log.error().message);
  }
  return note;
}

// "12/25/26 14:00:00 UTC" or, before 1.8.19, "12/25/2026 14:00:00".
void note_sel_time(std::string_view output, std::string_view file, HostNote& note) {
  Scanner s{trim(output)};
  Civil civil;
  if (!(s.number(civil.month, 1, 2) && s.skip('/') && s.number(civil.day, 1, 2) && s.skip('/') &&
        s.number(civil.year, 2, 4) && s.skip_spaces() && scan_time_of_day(s, civil)))
    return;
  if (civil.year < 100) civil.year += civil.year < 70 ? 2000 : 1900;
  const auto time = to_time(civil);
  s.skip_spaces();
  const auto zone = scan_zone(s);
  if (time)
    note.clock(file, zone ? Stamp{*time - *zone, Clock::kExact} : Stamp{*time, Clock::kNoZone}, wall_clock());
}

void note_bmc_facts(std::string_view output, HostNote& note) {
  for (const auto line : split(output, '\n')) {
    if (line.starts_with("Firmware Revision")) note.fact("bmc_firmware", line.substr(line.find(':') + 1));
  }
}

}  // namespace backstay
