#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/catalog.h"
#include "diagnose/source.h"

namespace backstay {

// Records this far apart are in different bursts.
inline constexpr Duration kBurstGap = std::chrono::seconds(60);
// The most of a line that is kept as evidence.
inline constexpr std::size_t kMaxEvidenceBytes = 1000;

// Folds one source's unknown lines by shape. When random words make ever new shapes, it joins them into
// templates, so that memory stays bounded.
class UnknownLines {
 public:
  // Up to `slack_bytes` of text may be held after it is no longer needed.
  explicit UnknownLines(std::size_t slack_bytes) : slack_bytes_(slack_bytes), drop_at_(slack_bytes) {}
  // Notes the record if a template takes its shape, and no rule can match it. A shape with a random word will
  // not come again, so this is the usual way for such lines.
  bool note_by_template(std::string_view shape, const Record& record, const Catalog& catalog);
  // The index of a shape's entry. A new shape may renumber all entries, which changes generation().
  std::uint32_t find_or_add(std::string_view shape, std::uint64_t hash);
  std::uint32_t generation() const { return generation_; }

  void note(std::uint32_t index, const Record& record) {
    Entry& entry = entries_[index];
    const bool same_burst = entry.bursts > 0 && std::chrono::abs(record.time - entry.last) <= kBurstGap;
    entry.last = record.time;
    if (!same_burst && ++entry.bursts <= UnknownLine::kMaxBursts) add_sighting(index, record);
  }

  // Whether old entries had to go because even the templates were too many.
  bool overflowed() const { return overflowed_; }
  void finish(Source& source) const;

 private:
  // Most lines turn out to be routine, so their texts go into one string and are not allocated one by one.
  struct Text {
    std::uint32_t offset = 0;
    std::uint32_t size = 0;
  };
  struct Seen {
    std::uint32_t entry = 0;
    Time time;
    std::uint64_t line = 0;
    Text text;
    Text program;
  };
  struct Entry {
    Time last;
    std::uint64_t bursts = 0;  // 0 once it is joined to another
    Text shape;
    std::uint32_t family = 0;
    std::uint16_t spaces = 0;
    bool is_template = false;
    std::optional<bool> has_candidates;  // of a template, once asked
  };

  std::string_view view(Text text) const { return std::string_view(texts_).substr(text.offset, text.size); }
  Text keep(std::string_view text);
  std::uint32_t add_entry(std::string_view shape, bool is_template);
  void add_sighting(std::uint32_t index, const Record& record);
  void drop_routine_texts();
  std::optional<std::uint32_t> join_with_siblings(std::string_view shape, std::uint16_t spaces);
  std::optional<std::uint32_t> find_template(std::string_view shape);
  void merge(std::uint32_t into, std::uint32_t from);
  void drop_oldest(std::vector<std::uint32_t>& live);
  void compact();

  std::vector<Entry> entries_;
  std::vector<Seen> seen_;  // in the order of their lines
  std::string texts_;
  std::size_t slack_bytes_;
  std::size_t drop_at_;
  std::string values_;  // from the last fit to a template
  tsl::robin_map<std::uint64_t, std::uint32_t> by_hash_;
  std::vector<std::uint32_t> templates_;  // entries that stand for many shapes
  std::size_t compact_at_ = 512;
  std::uint32_t generation_ = 1;
  bool overflowed_ = false;
};

}  // namespace backstay
