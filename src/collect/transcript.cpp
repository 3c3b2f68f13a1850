#include "collect/transcript.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "collect/ipmi.h"
#include "os/machine.h"

namespace backstay {
namespace {

constexpr std::size_t kMaxMarkedLineBytes = 1024;
constexpr std::size_t kMaxNoteOutputBytes = 16 << 10;
constexpr std::size_t kMaxProbes = 100;

// "1766671200.123456789 +0100 5321.07 ...". Not every date knows %N.
void note_clocks(Scanner s, HostNote& note) {
  const Time ours = wall_clock();
  std::int64_t seconds = 0;
  if (!s.number(seconds, 1, 11)) return;
  const Time theirs(std::chrono::seconds(seconds) + Duration(s.skip('.') ? s.fraction() : 0));
  note.clock("host", {theirs, Clock::kExact}, ours);
  s.word();
  s.skip_spaces();
  if (const auto zone = scan_zone(s)) note.clock("local", {theirs + *zone, Clock::kNoZone}, ours);
  s.skip_spaces();
  if (const auto uptime = scan_seconds(s)) note.clock("uptime", {Time(*uptime), Clock::kUptime}, ours);
}

// Lines of a name and a value. Where several parts give one, as GPUs do, the fact lists those that differ.
void note_facts(std::string_view text, HostNote& note) {
  std::map<std::string_view, std::set<std::string>> facts;
  for (const auto line : split(text, '\n')) {
    Scanner s{line};
    const auto name = s.word();
    if (!trim(s.rest).empty()) facts[name].emplace(trim(s.rest));
  }
  for (const auto& [name, values] : facts) note.fact(name, join({values.begin(), values.end()}, " + "));
}

std::string_view outcome_of(const Probe& probe, int status, std::string_view errors) {
  const auto says = [&](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](auto part) { return contains(errors, part); });
  };
  if (status == 127 || says({"No journal files were found"})) return kMissing;
  // journalctl shows a user their own lines, and succeeds.
  if (says({"not seeing messages", "insufficient permissions"})) return kDenied;
  if (status != 0 && says({"not permitted", "ermission denied", "password is required"})) return kDenied;
  return status <= probe.highest_good_status ? kOk : kFailed;
}

}  // namespace

Transcript::Transcript(std::span<const Probe> probes, std::string_view mark, Bundle& bundle,
                       std::string folder)
    : probes_(probes), mark_(fmt::format("\n{} ", mark)), bundle_(bundle), folder_(std::move(folder)) {}

bool Transcript::take(std::string_view bytes) {
  std::string_view rest = pending_.append(bytes);
  while (!done_) {
    const auto at = rest.find(mark_);
    // The last bytes may be the start of a mark.
    const auto output =
        rest.substr(0, at != std::string_view::npos ? at : rest.size() - std::min(rest.size(), mark_.size()));
    add_output(output);
    rest.remove_prefix(output.size());
    if (at == std::string_view::npos) break;
    const auto end = std::min(rest.find('\n', 1), kMaxMarkedLineBytes);
    if (end >= rest.size()) break;
    obey(rest.substr(mark_.size(), end - mark_.size()));
    rest.remove_prefix(end + 1);
  }
  pending_.erase(0, pending_.size() - rest.size());
  return !done_;
}

HostNote Transcript::finish(std::string_view why) {
  if (!pending_.starts_with(mark_)) add_output(pending_);
  end(kCut, why);
  for (const Probe& probe : started_ && !done_ ? probes_ : std::span<const Probe>()) {
    if (probe.condition.empty() && !begun_.contains(probe.name)) note_.probe(probe.name, kCut, why);
  }
  return std::move(note_);
}

// What comes outside a probe, such as a login banner, is dropped.
void Transcript::add_output(std::string_view bytes) {
  if (!probe_) return;
  if (!file_) {
    output_ += bytes.substr(0, kMaxNoteOutputBytes - output_.size());
    return;
  }
  const auto room = kMaxFileBytes - file_->size_bytes();
  file_->write(bytes.substr(0, room));
  if (bytes.size() > room) end(kCut, fmt::format("at the limit of {} MB", kMaxFileBytes >> 20));
}

void Transcript::obey(std::string_view line) {
  Scanner s{line};
  int status = 0;
  if (s.skip("hello ") && !std::exchange(started_, true)) {
    note_clocks(s, note_);
  } else if (s.skip("begin ")) {
    begin(s.rest);
  } else if (s.skip("end ") && probe_ && s.number(status, 1, 3)) {
    const auto outcome = outcome_of(*probe_, status, s.rest);
    const std::string why =
        trim(s.rest).empty() ? fmt::format("exit status {}", status) : std::string(s.rest);
    end(outcome, outcome == kOk || status == 127 ? "" : why);
  } else if (s.skip("timeout ")) {
    end(kTimeout, fmt::format("after {}s", s.rest));
  }
  done_ = line == "done";
}

void Transcript::begin(std::string_view name) {
  end(kCut, "");
  if (begun_.size() >= kMaxProbes) return;
  const auto [kept, is_new] = begun_.emplace(name);
  if (!is_new) return;
  if (const auto known = std::ranges::find(probes_, name, &Probe::name); known != probes_.end()) {
    probe_ = *known;
  } else if (name.starts_with(kDumpPrefix) && name.size() < 32 &&
             parse_u64(name.substr(kDumpPrefix.size()))) {
    probe_ = Probe{.name = *kept, .file = *kept};
  }
  if (probe_ && !probe_->file.empty()) file_.emplace(bundle_, fmt::format("{}/{}", folder_, probe_->file));
}

void Transcript::end(std::string_view outcome, std::string_view detail) {
  if (!probe_) return;
  // A failure to read the BMC's clock or version would only repeat that of reading its log.
  if (file_ || outcome == kTimeout) note_.probe(probe_->name, outcome, detail);
  if (probe_->name == "sel-time") {
    note_sel_time(output_, "sel.txt", note_);
  } else if (probe_->name == "bmc-facts") {
    note_bmc_facts(output_, note_);
  } else {
    note_facts(output_, note_);
  }
  probe_.reset();
  file_.reset();
  output_.clear();
}

}  // namespace backstay
