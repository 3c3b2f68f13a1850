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
constexpr std::size_t kLeastSiblings = 4;
constexpr std::size_t kUsualEntries = 32;

// Shapes of one template mostly start with the same few bytes. The miner finds the others, later.
constexpr std::size_t kFamilyBytes = 4;
constexpr std::uint64_t kAnyFamily = ~std::uint64_t{0};

bool is_housekeeper(std::string_view program) {
  constexpr std::string_view kStarts[] = {"anacron",        "audit",    "chrony",  "containerd", "cron",
                                          "dbus",           "dhclient", "dockerd", "kubelet",    "logrotate",
                                          "networkmanager", "ntpd",     "polkit",  "postfix",    "rsyslog",
                                          "slurm",          "snapd",    "sshd",    "su:",        "su[",
                                          "sudo",           "systemd",  "useradd"};
  return std::ranges::any_of(
      kStarts, [&](auto start) { return equal_ignoring_case(program.substr(0, start.size()), start); });
}

std::uint64_t family_of(std::string_view shape) {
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
    texts_.reserve(kUsualEntries * 100);
    by_hash_.reserve(kUsualEntries);
  }
  if (entries_.size() >= compact_at_) compact();
  const auto found = by_hash_.find(hash);
  if (found != by_hash_.end() && entries_[found->second].bursts > 0) return found->second;
  if (const auto index = find_template(shape)) return *index;
  const std::size_t spaces = std::ranges::count(shape, ' ');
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
  for (const Entry& entry : entries_) {
    if (entry.bursts == 0) continue;
    UnknownLine& line = source.unknown.emplace_back(
        UnknownLine{.shape_hash = hash_text(view(entry.shape)),
                    .shape_offset = static_cast<std::uint32_t>(source.shapes.size()),
                    .shape_size = entry.shape.size,
                    .bursts = entry.bursts});
    source.shapes += view(entry.shape);
    if (line.is_routine()) continue;
    line.sightings.reserve(entry.bursts);
    for (const Seen& seen : std::span(entry.seen).first(entry.bursts)) {
      line.sightings.push_back(
          {seen.time, seen.line, std::string(view(seen.text)), is_housekeeper(view(seen.program))});
    }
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

void UnknownLines::add_sighting(Entry& entry, const Record& record) {
  entry.seen[entry.bursts - 1] = {record.time, record.line.number,
                                  keep(record.line.text.substr(0, kMaxEvidenceBytes)),
                                  keep(record.program.substr(0, 16))};
}

// The quick way to a template: several recent shapes differ from this one in the same places.
std::optional<std::uint32_t> UnknownLines::join_with_siblings(std::string_view shape, std::size_t spaces) {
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
    for (Entry& other : std::span(entries_).first(index)) {
      if (fits(other)) merge(entries_[index], other);
    }
    std::erase_if(templates_, [&](auto other) { return other != index && entries_[other].bursts == 0; });
    ++generation_;
    return index;
  }
  return std::nullopt;
}

void UnknownLines::merge(Entry& into, Entry& from) {
  into.last = into.bursts == 0 ? from.last : std::max(into.last, from.last);
  if (from.bursts > UnknownLine::kMaxBursts) into.bursts += std::exchange(from.bursts, 0);
  for (const Seen& seen : std::span(from.seen).first(std::exchange(from.bursts, 0))) {
    const auto kept = std::span(into.seen).first(std::min(into.bursts, UnknownLine::kMaxBursts));
    const auto same_burst = [&](const Seen& other) {
      return std::chrono::abs(other.time - seen.time) <= kBurstGap;
    };
    if (std::ranges::none_of(kept, same_burst) && ++into.bursts <= UnknownLine::kMaxBursts)
      into.seen[into.bursts - 1] = seen;
  }
}

// The thorough way, for whatever the quick one missed.
void UnknownLines::compact() {
  UnknownLines old = std::exchange(*this, {});
  std::erase_if(old.entries_, [](const Entry& entry) { return entry.bursts == 0; });
  generation_ = old.generation_ + 1;
  overflowed_ = old.overflowed_ || old.entries_.size() > kMaxEntries * 3 / 4;
  if (old.entries_.size() > kMaxEntries * 3 / 4) {
    // A log's last lines are the ones that explain a crash.
    std::ranges::stable_sort(old.entries_, {}, &Entry::last);
    old.entries_.erase(old.entries_.begin(), old.entries_.end() - kMaxEntries / 2);
  }
  std::vector<std::string_view> shapes;
  shapes.reserve(old.entries_.size());
  for (const Entry& entry : old.entries_) shapes.push_back(old.view(entry.shape));
  const Templates mined = mine_templates(shapes);
  std::vector<std::size_t> members(mined.texts.size());
  for (const auto index : mined.of_shape) ++members[index];

  std::vector<std::optional<std::uint32_t>> entry_of(mined.texts.size());
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const auto id = mined.of_shape[i];
    const bool is_template = members[id] > 1 || old.entries_[i].is_template;
    if (!entry_of[id]) entry_of[id] = add_entry(members[id] > 1 ? mined.texts[id] : shapes[i], is_template);
    by_hash_[hash_text(shapes[i])] = *entry_of[id];
    merge(entries_[*entry_of[id]], old.entries_[i]);
  }
  for (Entry& entry : entries_) {
    for (Seen& seen :
         std::span(entry.seen).first(entry.bursts <= UnknownLine::kMaxBursts ? entry.bursts : 0)) {
      seen.text = keep(old.view(seen.text));
      seen.program = keep(old.view(seen.program));
    }
  }
  compact_at_ = std::min(2 * entries_.size() + compact_at_, kMaxEntries);
}

}  // namespace backstay
