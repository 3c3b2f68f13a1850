#include "diagnose/remarks.h"

#include <algorithm>

#include "base/shape.h"
#include "diagnose/unknown_lines.h"

namespace backstay {
namespace {

constexpr std::size_t kMaxKeys = 2'000'000;
constexpr std::size_t kFirstKept = 8;
constexpr std::size_t kLastKept = 40;
constexpr std::size_t kMaxMoreLines = 8;
constexpr std::string_view kProgress = "job.progress";

// These say who or what a line is about, where its prefix does not.
constexpr std::string_view kIdentities[] = {"printer", "target_pid", "rank",  "host", "hosts",   "job",
                                            "group",   "peer",       "tasks", "name", "incident"};

std::uint64_t key_of(const Match& match, const JobContext& job) {
  std::string key = match.glyph->name + ' ' + match.component + ' ' + job.job;
  for (const auto number : {job.attempt, job.task, job.rank, job.local_rank, job.pid})
    key.append(1, ' ').append(number ? std::to_string(*number) : "");
  for (const auto name : kIdentities) key.append(1, ' ').append(match.values.text(name));
  return hash_text(key);
}

std::vector<RecordLine> further_lines(const Record& record) {
  std::vector<RecordLine> more;
  for (const RecordLine& line : record.lines) {
    if (line.number != record.line.number && more.size() < kMaxMoreLines)
      more.push_back({line.number, line.message.substr(0, kMaxEvidenceBytes)});
  }
  return more;
}

}  // namespace

void Remarks::add(const Record& record, Match match, const JobContext& job) {
  const bool is_progress = match.glyph->name == kProgress;
  if (in_trouble_ ? is_progress : match.glyph->severity >= Severity::kError) {
    in_trouble_ = !in_trouble_;
    ++turn_;
  }
  const std::uint64_t key = key_of(match, job);
  if (by_key_.size() >= kMaxKeys && !by_key_.contains(key)) {
    overflowed_ = true;
    return;
  }
  Kept& kept = by_key_[key];
  if (repeats(kept, record, match)) {
    Remark& remark = kept.remarks.back().remark;
    remark.count += record.count;
    remark.last = record.time;
    remark.last_line = record.line.number;
    return;
  }
  if (kept.remarks.size() == kFirstKept + kLastKept) kept.remarks.erase(kept.remarks.begin() + kFirstKept);
  kept.turn = turn_;
  kept.remarks.emplace_back(Numbered{count_++}).remark =
      Remark({.glyph = match.glyph,
              .component = std::move(match.component),
              .job = job,
              .values = std::move(match.values),
              .count = record.count,
              .clock = record.clock,
              .stamped = record.reading == nullptr || record.reading->stamped,
              .first = record.time,
              .last = record.time,
              .line = record.line.number,
              .last_line = record.line.number,
              .text = std::string(record.line.text.substr(0, kMaxEvidenceBytes)),
              .more = further_lines(record)});
}

bool Remarks::repeats(const Kept& kept, const Record& record, const Match& match) const {
  if (kept.remarks.empty() || kept.turn != turn_) return false;
  const Remark& last = kept.remarks.back().remark;
  if (last.clock != record.clock || last.values != match.values) return false;
  return match.glyph->name == kProgress || std::chrono::abs(record.time - last.last) <= kBurstGap;
}

std::vector<Remark> Remarks::take() {
  // Several may come from one line, so the lines' numbers do not give their order.
  std::vector<Numbered*> all;
  for (auto& [key, kept] : by_key_) {
    for (Numbered& numbered : kept.remarks) all.push_back(&numbered);
  }
  std::ranges::sort(
      all, {}, [](const Numbered* numbered) { return std::pair(numbered->remark.line, numbered->number); });
  std::vector<Remark> remarks;
  remarks.reserve(all.size());
  for (Numbered* numbered : all) remarks.push_back(std::move(numbered->remark));
  by_key_ = {};
  return remarks;
}

}  // namespace backstay
