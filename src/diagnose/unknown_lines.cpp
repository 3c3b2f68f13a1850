#include "diagnose/unknown_lines.h"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "base/shape.h"
#include "base/text.h"
#include "logs/templates.h"

namespace backstay {
namespace {

constexpr std::size_t kMaxEntries = 20'000;
constexpr std::size_t kMaxTemplatesTried = 64;
constexpr std::size_t kSiblingsTried = 64;
constexpr std::size_t kLeastSiblings = 3;
constexpr std::size_t kUsualEntries = 60;

// Shapes of one template mostly start with the same few bytes. The miner finds the others, later.
constexpr std::size_t kFamilyBytes = 4;
constexpr std::uint32_t kAnyFamily = ~std::uint32_t{0};

bool is_housekeeper(std::string_view program) {
  constexpr std::string_view kStarts[] = {"anacron",        "audit",    "chrony",  "containerd", "cron",
                                          "dbus",           "dhclient", "dockerd", "kubelet",    "logrotate",
                                          "networkmanager", "ntpd",     "polkit",  "postfix",    "rsyslog",
                                          "slurm",          "snapd",    "sshd",    "su:",        "su[",
                                          "sudo",           "systemd",  "useradd"};
  return std::ranges::any_of(
      kStarts, [&](auto start) { return equal_ignoring_case(program.substr(0, start.size()), start); });
}

std::uint32_t family_of(std::string_view shape) {
  std::uint32_t start = 0;
  if (shape.size() >= kFamilyBytes) std::memcpy(&start, shape.data(), kFamilyBytes);
  return start;
}

}  // namespace

std::optional<std::uint32_t> UnknownLines::find_template(std::string_view shape) {
  if (templates_.empty()) return std::nullopt;
  const auto family = family_of(shape);
  for (const auto index : templates_) {
    const Entry& entry = entries_[index];
    if ((entry.family == family || entry.family == kAnyFamily) &&
        fits_template(shape, view(entry.shape), values_))
      return index;
  }
  return std::nullopt;
}

bool UnknownLines::note_by_template(std::string_view shape, const Record& record, const Catalog& catalog) {
  const auto index = find_template(shape);
  if (!index) return false;
  Entry& entry = entries_[*index];
  if (!entry.has_candidates) entry.has_candidates = !catalog.candidates(view(entry.shape)).empty();
  if (*entry.has_candidates || catalog.may_ask_for(values_)) return false;
  note(*index, record);
  return true;
}

std::uint32_t UnknownLines::find_or_add(std::string_view shape, std::uint64_t hash) {
  // Room for a usual log, once this is known to be more than a line or two.
  if (entries_.size() == 4) {
    entries_.reserve(kUsualEntries);

    by_hash_.reserve(kUsualEntries);
    texts_.reserve(slack_bytes_);
    seen_.reserve(slack_bytes_ / 200);
  }
  if (entries_.size() >= compact_at_) compact();
  const auto found = by_hash_.find(hash);
  if (found != by_hash_.end() && entries_[found->second].bursts > 0) return found->second;
  if (const auto index = find_template(shape)) return *index;
  const auto spaces = static_cast<std::uint16_t>(std::ranges::count(shape, ' '));
  if (const auto index = join_with_siblings(shape, spaces)) return *index;
  const auto index = add_entry(shape, false);
  entries_[index].spaces = spaces;
  return by_hash_[hash] = index;
}

void UnknownLines::finish(Source& source) const {
  std::size_t count = 0;
  std::size_t bytes = 0;
  for (const Entry& entry : entries_) {
    count += entry.bursts > 0 ? 1 : 0;
    bytes += entry.bursts > 0 ? entry.shape.size : 0;
  }
  source.unknown.reserve(count);
  source.shapes.reserve(bytes);
  std::vector<std::size_t> place(entries_.size());
  for (const Entry& entry : entries_) {
    if (entry.bursts == 0) continue;
    place[&entry - entries_.data()] = source.unknown.size();
    source.unknown.push_back({.shape_hash = hash_text(view(entry.shape)),
                              .shape_offset = static_cast<std::uint32_t>(source.shapes.size()),
                              .shape_size = entry.shape.size,
                              .bursts = entry.bursts});
    source.shapes += view(entry.shape);
  }
  for (const Seen& seen : seen_) {
    UnknownLine& line = source.unknown[place[seen.entry]];
    if (!line.is_routine())
      line.sightings.push_back(
          {seen.time, seen.line, std::string(view(seen.text)), is_housekeeper(view(seen.program))});
  }
}

UnknownLines::Text UnknownLines::keep(std::string_view text) {
  const Text kept{static_cast<std::uint32_t>(texts_.size()), static_cast<std::uint32_t>(text.size())};
  texts_ += text;
  return kept;
}

std::uint32_t UnknownLines::add_entry(std::string_view shape, bool is_template) {
  if (is_template && templates_.size() < kMaxTemplatesTried) templates_.push_back(entries_.size());
  const bool starts_masked = is_template && contains(shape.substr(0, kFamilyBytes), {&kMask, 1});
  entries_.push_back({.shape = keep(shape),
                      .family = starts_masked ? kAnyFamily : family_of(shape),
                      .is_template = is_template});
  return entries_.size() - 1;
}

void UnknownLines::add_sighting(std::uint32_t index, const Record& record) {
  if (texts_.size() >= drop_at_) drop_routine_texts();
  seen_.push_back({index, record.time, record.line.number,
                   keep(record.line.text.substr(0, kMaxEvidenceBytes)), keep(record.program.substr(0, 16))});
}

// In a merged file every host's entries are in memory at once, so what is no longer needed has to go early.
void UnknownLines::drop_routine_texts() {
  const std::string old = std::exchange(texts_, {});
  texts_.reserve(old.size());
  const auto move_over = [&](Text& text) {
    text = keep(std::string_view(old).substr(text.offset, text.size));
  };
  std::erase_if(seen_,
                [&](const Seen& seen) { return entries_[seen.entry].bursts > UnknownLine::kMaxBursts; });
  for (Entry& entry : entries_) move_over(entry.shape);
  for (Seen& seen : seen_) {
    move_over(seen.text);
    move_over(seen.program);
  }
  drop_at_ = std::max(texts_.size() * 3 / 2, slack_bytes_);
}

// The quick way to a template: several recent shapes differ from this one in the same places.
std::optional<std::uint32_t> UnknownLines::join_with_siblings(std::string_view shape, std::uint16_t spaces) {
  if (templates_.size() >= kMaxTemplatesTried) return std::nullopt;
  const auto family = family_of(shape);
  const auto recent = std::span(entries_).last(std::min(entries_.size(), kSiblingsTried));
  const auto in_family = [&](const Entry& entry) {
    return entry.family == family && entry.bursts > 0 && entry.spaces == spaces;
  };
  if (std::ranges::count_if(recent, in_family) < static_cast<std::ptrdiff_t>(kLeastSiblings))
    return std::nullopt;
  // If several siblings fit, the newest few hold one of them.
  std::size_t tries = 0;
  for (const Entry& entry : std::views::reverse(recent)) {
    const auto text =
        in_family(entry) && ++tries <= 3 ? common_template(shape, view(entry.shape)) : std::nullopt;
    const auto fits = [&](const Entry& other) {
      return in_family(other) && fits_template(view(other.shape), *text, values_);
    };
    if (!text || std::ranges::count_if(recent, fits) < static_cast<std::ptrdiff_t>(kLeastSiblings)) continue;
    const auto index = add_entry(*text, true);
    entries_[index].spaces = spaces;
    for (std::uint32_t other = 0; other < index; ++other) {
      if (fits(entries_[other])) merge(index, other);
    }
    std::erase_if(templates_, [&](auto other) { return other != index && entries_[other].bursts == 0; });
    ++generation_;
    return index;
  }
  return std::nullopt;
}

void UnknownLines::merge(std::uint32_t into, std::uint32_t from) {
  Entry& kept = entries_[into];
  kept.last = kept.bursts == 0 ? entries_[from].last : std::max(kept.last, entries_[from].last);
  const bool routine =
      kept.bursts > UnknownLine::kMaxBursts || entries_[from].bursts > UnknownLine::kMaxBursts;
  kept.bursts += std::exchange(entries_[from].bursts, 0);
  // Lines of two shapes within one burst are one burst of the template.
  std::optional<Time> previous;
  for (auto seen = seen_.begin(); seen != seen_.end() && !routine;) {
    const bool ours = seen->entry == into || seen->entry == from;
    const bool repeats = ours && previous && std::chrono::abs(seen->time - *previous) <= kBurstGap;
    if (ours) previous = seen->time;
    if (ours) seen->entry = into;
    kept.bursts -= repeats ? 1 : 0;
    seen = repeats ? seen_.erase(seen) : seen + 1;
  }
  if (kept.bursts > UnknownLine::kMaxBursts)
    std::erase_if(seen_, [&](const Seen& seen) { return seen.entry == into || seen.entry == from; });
}

// A log's last lines are the ones that explain a crash.
void UnknownLines::drop_oldest(std::vector<std::uint32_t>& live) {
  overflowed_ = true;
  std::ranges::stable_sort(live, {}, [&](auto index) { return entries_[index].last; });
  live.erase(live.begin(), live.end() - kMaxEntries / 2);
}

// The thorough way, for whatever the quick one missed.
void UnknownLines::compact() {
  std::vector<std::uint32_t> live;
  for (std::uint32_t index = 0; index < entries_.size(); ++index) {
    if (entries_[index].bursts > 0) live.push_back(index);
  }
  if (live.size() > kMaxEntries * 3 / 4) drop_oldest(live);
  const std::vector<Entry> old = std::exchange(entries_, {});
  const std::string old_texts = texts_;
  std::vector<std::string_view> shapes;
  shapes.reserve(live.size());
  for (const auto index : live)
    shapes.push_back(std::string_view(old_texts).substr(old[index].shape.offset, old[index].shape.size));
  const Templates mined = mine_templates(shapes);
  std::vector<std::size_t> members(mined.texts.size());
  for (const auto id : mined.of_shape) ++members[id];

  by_hash_.clear();
  templates_.clear();
  std::vector<std::optional<std::uint32_t>> entry_of(mined.texts.size());
  std::vector<std::optional<std::uint32_t>> renumbered(old.size());
  for (std::size_t i = 0; i < live.size(); ++i) {
    const auto id = mined.of_shape[i];
    if (!entry_of[id])
      entry_of[id] = add_entry(members[id] > 1 ? mined.texts[id] : shapes[i],
                               members[id] > 1 || old[live[i]].is_template);
    Entry& entry = entries_[*entry_of[id]];
    entry.last = entry.bursts == 0 ? old[live[i]].last : std::max(entry.last, old[live[i]].last);
    entry.bursts += old[live[i]].bursts;
    renumbered[live[i]] = by_hash_[hash_text(shapes[i])] = *entry_of[id];
  }
  std::erase_if(seen_, [&](const Seen& seen) { return !renumbered[seen.entry]; });
  for (Seen& seen : seen_) seen.entry = *renumbered[seen.entry];
  drop_routine_texts();
  compact_at_ = std::min(2 * entries_.size() + 512, kMaxEntries);
  ++generation_;
}

}  // namespace backstay
