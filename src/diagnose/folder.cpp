#include "diagnose/folder.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/classify.h"
#include "logs/injected_line.h"
#include "logs/job_prefix.h"
#include "logs/marker_entry.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kUsualShapes = 60;
constexpr std::size_t kMaxShapes = 4096;
constexpr std::size_t kMaxBoots = 32;
constexpr std::size_t kMaxFacts = 64;
// For each glyph. A host has at most a few dozen GPUs, and each may need a burst of its own.
constexpr std::size_t kMaxBursts = 48;
constexpr std::size_t kMaxMoreLines = 5;

bool is_plain(const Record& record) {
  return record.channel == Channel::kSystem && record.id.empty() && record.reading == nullptr;
}

void keep_further_lines(const Record& record, Burst& burst) {
  if (burst.glyph->severity < Severity::kError || record.time > burst.first + 1s) return;
  const auto keep = [&](std::uint64_t number, std::string_view message) {
    if (number == burst.line || burst.more.size() >= kMaxMoreLines || contains(burst.text, message)) return;
    const auto says_it = [&](const RecordLine& line) { return line.message == message; };
    if (std::ranges::none_of(burst.more, says_it))
      burst.more.push_back({number, std::string(message.substr(0, kMaxEvidenceBytes))});
  };
  if (record.lines.empty() && record.channel == Channel::kSystem) keep(record.line.number, record.message);
  for (const RecordLine& line : record.lines) keep(line.number, line.message);
}

}  // namespace

Catalog::Candidates Workbench::candidates(std::string_view shape, std::uint64_t hash) {
  std::uint64_t& slot = without_candidates_[hash & (without_candidates_.size() - 1)];
  if (slot == hash) return {};
  auto found = catalog_.candidates(shape);
  if (found.empty()) slot = hash;
  return found;
}

Folder::Folder(Workbench& bench, const Origin& origin, const Record& first, bool one_of_many)
    : bench_(bench),
      source_{.origin = origin,
              .host = std::string(first.host),
              .channel = first.channel,
              .clock = first.clock,
              .section = first.section,
              .first = first.time,
              .last = first.time},
      unknown_(one_of_many ? 7000 : 32000) {}

void Folder::add(const Record& record) {
  if (record.repeats_previous) {
    if (previous_burst_) source_.bursts[*previous_burst_].count += record.count;
    return advance_clock(record);
  }
  previous_burst_.reset();

  const auto shape = bench_.shape(record.message);
  const auto hash = hash_text(shape);
  auto found = shapes_.find(hash);
  if (found == shapes_.end()) {
    if (is_plain(record) && unknown_.note_by_template(shape, record, bench_.catalog()))
      return advance_clock(record);
    found = shapes_.emplace(hash, learn_shape(shape, hash)).first;
  }

  const std::uint32_t candidates = found->second.candidates;
  const bool known = !(candidates == 0 && is_plain(record)) && add_if_known(record, candidates_[candidates]);
  if (!known) add_unknown(record, shape, hash, found.value());
  advance_clock(record);
}

Folder::Known Folder::learn_shape(std::string_view shape, std::uint64_t hash) {
  if (shapes_.size() == 4) shapes_.reserve(kUsualShapes);
  if (shapes_.size() >= kMaxShapes) {
    shapes_.clear();
    candidates_.resize(1);
  }
  auto candidates = bench_.candidates(shape, hash);
  if (candidates.empty()) return {};
  candidates_.push_back(std::move(candidates));
  return {.candidates = static_cast<std::uint32_t>(candidates_.size() - 1)};
}

bool Folder::add_if_known(const Record& record, const Catalog::Candidates& candidates) {
  if (record.channel == Channel::kPciTree) add_pci_device(record);
  auto match = classify(bench_.catalog(), record, candidates);
  // A wrapper's meaning is in its text, which no rule knows. A capture's line or an ended condition is never
  // a clue.
  if (!match || match->glyph->name == "generic") return record.channel >= Channel::kPciTree || record.cleared;
  add_match(record, *std::move(match));
  return true;
}

Source Folder::finish() {
  if (boot_credit_ <= 0) source_.boots.clear();
  unknown_.finish(source_);
  if (remarks_) source_.remarks = remarks_->take();
  source_.last_line.message.assign(last_text_.data(), last_text_bytes_);
  return std::move(source_);
}

void Folder::add_unknown(const Record& record, std::string_view shape, std::uint64_t hash, Known& known) {
  if (!record.sensor.empty()) {
    std::string storage;
    const std::string with_sensor = shape_of(full_message(record, storage));
    return unknown_.note(unknown_.find_or_add(with_sensor, hash_text(with_sensor)), record);
  }
  if (known.generation != unknown_.generation()) {
    known.unknown_index = unknown_.find_or_add(shape, hash);
    known.generation = unknown_.generation();
  }
  unknown_.note(known.unknown_index, record);
}

void Folder::add_match(const Record& record, Match match) {
  add_facts(match, record.time);
  if (match.cleared) return;
  if (match.glyph->subject != Subject::kHost || match.glyph->name == kMarkerGlyph)
    return add_remark(record, std::move(match));
  const bool injected = has_injection_mark(record.message);
  const JobContext job{.pid = match.pid};
  const std::uint64_t count = match.detail ? 0 : match.count * record.count;
  auto& bursts = source_.bursts;
  const auto open = std::find_if(bursts.rbegin(), bursts.rend(), [&](const Burst& burst) {
    return burst.glyph == match.glyph && record.time >= burst.first - kBurstGap &&
           record.time <= burst.last + kBurstGap && burst.component == match.component && burst.job == job &&
           burst.injected == injected;
  });
  if (open != bursts.rend()) {
    // A device's own report of an error that its port just announced is that error again.
    const bool only_announced = open->count == 1 && open->more.empty() && record.time <= open->first + 1s;
    // So is Fabric Manager's report of an error that the kernel has logged.
    const bool is_retold = open->code.starts_with("SXid") &&
                           contains(open->text, "SXid (") != contains(record.message, "SXid (");
    if ((record.lines.empty() || !only_announced) && !is_retold) open->count += count;
    keep_further_lines(record, *open);
    open->first = std::min(open->first, record.time);
    open->last = std::max(open->last, record.time);
    previous_burst_ = bursts.rend() - open - 1;
    return;
  }
  bound_bursts(match.glyph);
  previous_burst_ = bursts.size();
  bursts.push_back({.glyph = match.glyph,
                    .component = std::move(match.component),
                    .code = std::move(match.code),
                    .job = job,
                    .injected = injected,
                    .count = count,
                    .first = record.time,
                    .last = record.time,
                    .true_time = record.true_time,
                    .uptime = record.uptime,
                    .quiet_since = source_.records > 0 ? std::optional(source_.last) : std::nullopt,
                    .line = record.line.number,
                    .text = std::string(record.line.text.substr(0, kMaxEvidenceBytes))});
  keep_further_lines(record, bursts.back());
}

// Makes room by joining the two closest bursts of a glyph. Counts, and the first and last times, are kept.
void Folder::bound_bursts(const Glyph* glyph) {
  std::vector<Burst*> same;
  for (Burst& burst : source_.bursts) {
    if (burst.glyph == glyph) same.push_back(&burst);
  }
  if (same.size() < kMaxBursts) return;
  std::ranges::stable_sort(same, {}, [](const Burst* burst) { return std::string_view(burst->component); });
  const auto distance = [&](std::size_t i) {
    return std::tuple(same[i]->component != same[i + 1]->component,
                      std::chrono::abs(same[i + 1]->last - same[i]->first));
  };
  std::size_t closest = 0;
  for (std::size_t i = 1; i + 1 < same.size(); ++i) {
    if (distance(i) < distance(closest)) closest = i;
  }
  Burst& kept = *same[closest];
  const Burst& joined = *same[closest + 1];
  kept.sparse |= joined.sparse || joined.first > kept.last + kBurstGap;
  kept.injected &= joined.injected;
  kept.count += joined.count;
  kept.first = std::min(kept.first, joined.first);
  kept.last = std::max(kept.last, joined.last);
  if (kept.job != joined.job) kept.job = {};
  if (kept.component != joined.component) kept.component.clear();
  source_.bursts.erase(source_.bursts.begin() + (&joined - source_.bursts.data()));
}

void Folder::add_remark(const Record& record, Match match) {
  if (!remarks_) remarks_ = std::make_unique<Remarks>();
  // A job's lines also come by way of syslog, with their prefixes still on.
  JobContext job = record.reading != nullptr ? record.reading->job : peel_prefixes(record.message).job;
  if (match.pid) job.pid = match.pid;
  remarks_->add(record, std::move(match), job);
}

void Folder::add_facts(const Match& match, Time time) {
  auto& facts = source_.facts;
  for (const auto& fact : match.facts) {
    const auto latest = std::ranges::find(facts.rbegin(), facts.rend(), fact.first, &Fact::name);
    if (latest != facts.rend() && latest->value == fact.second) continue;
    if (facts.size() >= kMaxFacts) facts.erase(facts.begin());
    facts.push_back({fact.first, fact.second, time});
  }
}

void Folder::add_pci_device(const Record& record) {
  const auto address = parse_pci_address(record.message.substr(0, record.message.find(' ')));
  if (!address) return;
  if (record.buses && source_.bridges.size() < 1024) source_.bridges.push_back({*address, *record.buses});
  if (record.id.empty()) source_.other_buses.set(address->bus);
}

void Folder::advance_clock(const Record& record) {
  if (record.uptime && source_.has_dates()) note_boot(record.time - *record.uptime);
  ++source_.records;
  // The time that a host was down is no habit of silence.
  const bool is_boot = previous_burst_ && source_.bursts[*previous_burst_].glyph->name == kKernelStart;
  if (!is_boot) source_.longest_gap = std::max(source_.longest_gap, record.time - source_.last);
  source_.first = std::min(source_.first, record.time);
  if (record.time >= source_.last) {
    source_.last = record.time;
    source_.last_line.number = record.line.number;
    last_text_bytes_ = record.line.text.copy(last_text_.data(), last_text_.size());
  }
  if (record.true_time) source_.known_error = *record.true_time - record.time;
}

void Folder::note_boot(Time boot) {
  auto& boots = source_.boots;
  // The kernel's clock drifts from the wall's, and the first lines of a boot reach the log late.
  const bool same_boot = !boots.empty() && std::chrono::abs(boot - boots.back()) < 2min;
  // No boot comes before the lines of the one before. The wall clock was set, or the stamps are not one
  // host's.
  const bool impossible = !same_boot && !boots.empty() && boot < source_.last - 2min;
  boot_credit_ += impossible ? -1 : 1;
  if (same_boot || impossible) boots.pop_back();
  if (boots.size() >= kMaxBoots) boots.erase(boots.begin());
  boots.push_back(boot);
}

}  // namespace backstay
