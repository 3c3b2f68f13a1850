#include "diagnose/unknown_lines.h"

#include <algorithm>

#include "base/shape.h"
#include "logs/templates.h"

namespace backstay {
namespace {

constexpr std::size_t kMaxEntries = 20'000;
constexpr std::size_t kMaxTemplatesTried = 64;

void merge(UnknownLine& into, UnknownLine& from) {
  into.last = into.bursts == 0 ? from.last : std::max(into.last, from.last);
  if (into.is_routine() || from.is_routine()) {
    into.bursts += from.bursts;
    into.sightings = {};
    return;
  }
  std::ranges::move(from.sightings, std::back_inserter(into.sightings));
  std::ranges::sort(into.sightings, {}, &Sighting::line);
  const auto repeats = std::ranges::unique(into.sightings, [](const Sighting& a, const Sighting& b) {
    return std::chrono::abs(b.time - a.time) <= kBurstGap;
  });
  into.sightings.erase(repeats.begin(), repeats.end());
  into.bursts = into.sightings.size();
  if (into.is_routine()) into.sightings = {};
}

}  // namespace

std::uint32_t UnknownLines::find_or_add(std::string_view shape, std::uint64_t hash) {
  if (lines_.size() >= compact_at_) compact();
  if (const auto found = by_hash_.find(hash); found != by_hash_.end()) return found->second;
  for (const auto index : templates_) {
    if (fits_template(shape, lines_[index].shape)) return index;
  }
  by_hash_.emplace(hash, lines_.size());
  lines_.push_back({.shape = std::string(shape)});
  return lines_.size() - 1;
}

void UnknownLines::note(std::uint32_t index, const Record& record) {
  UnknownLine& line = lines_[index];
  const bool same_burst = line.bursts > 0 && std::chrono::abs(record.time - line.last) <= kBurstGap;
  line.last = record.time;
  if (same_burst) return;
  ++line.bursts;
  if (!line.is_routine()) {
    line.sightings.reserve(UnknownLine::kMaxBursts);
    line.sightings.push_back(
        {record.time, record.line.number, std::string(record.line.text.substr(0, kMaxEvidenceBytes))});
  } else if (!line.sightings.empty()) {
    line.sightings = std::vector<Sighting>();
  }
}

void UnknownLines::compact() {
  if (lines_.size() >= kMaxEntries) {
    // A log's last lines are the ones that explain a crash.
    std::ranges::stable_sort(lines_, {}, &UnknownLine::last);
    lines_.erase(lines_.begin(), lines_.begin() + kMaxEntries / 2);
    overflowed_ = true;
  }
  std::vector<std::string_view> shapes;
  shapes.reserve(lines_.size());
  for (const UnknownLine& line : lines_) shapes.push_back(line.shape);
  const Templates mined = mine_templates(shapes);

  std::vector<UnknownLine> merged(mined.texts.size());
  std::vector<std::size_t> members(merged.size());
  for (const auto index : templates_) {
    if (index < lines_.size()) ++members[mined.of_shape[index]];
  }
  by_hash_.clear();
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    const auto index = mined.of_shape[i];
    by_hash_.emplace(hash_text(lines_[i].shape), index);
    merged[index].shape = ++members[index] == 1 ? lines_[i].shape : mined.texts[index];
    merge(merged[index], lines_[i]);
  }
  lines_ = std::move(merged);
  templates_.clear();
  for (std::uint32_t i = 0; i < lines_.size() && templates_.size() < kMaxTemplatesTried; ++i) {
    if (members[i] > 1) templates_.push_back(i);
  }
  compact_at_ = std::min(2 * lines_.size() + 32, kMaxEntries);
  ++generation_;
}

}  // namespace backstay
