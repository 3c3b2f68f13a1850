#include "checkpoint/inventory_views.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/sizes.h"
#include "base/text.h"

namespace backstay::ckpt {
namespace {

constexpr std::size_t kMostFlawsShown = 5;

Time to_seconds(Time time) { return std::chrono::floor<std::chrono::seconds>(time); }

Soundness status_of(const Holding& holding, Depth depth) {
  if (holding.is_gone) return Soundness::kGone;
  if (!holding.flaws.empty()) return holding.is_damaged() ? Soundness::kDamaged : Soundness::kUnknown;
  return depth == Depth::kEveryByte ? Soundness::kSound : Soundness::kComplete;
}

std::string_view standing_of(const Holding& holding) {
  if (holding.is_damaged()) return to_word(Soundness::kDamaged);
  return holding.root.empty() ? "" : to_word(holding.standing);
}

std::string_view format_of(const Holding& holding) {
  return holding.foreign ? to_word(holding.foreign->kind) : "backstay";
}

std::optional<std::uint64_t> generation_of(const Holding& holding) {
  return holding.id ? std::optional(holding.id->generation) : std::nullopt;
}

void write_holding(const Holding& holding, Depth depth, JsonWriter& json) {
  json.begin_object().key("path").string(holding.path).key("format").string(format_of(holding));
  add_count(json, "generation", generation_of(holding));
  add_count(json, "step", holding.step());
  add_count(json, "ranks", holding.ranks);
  add_count(json, "size_bytes", holding.size_bytes);
  json.key("committed").string_or_null(holding.time ? format_time(*holding.time) : "");
  json.key("status")
      .string(to_word(status_of(holding, depth)))
      .key("standing")
      .string_or_null(standing_of(holding));
  json.key("why").string_or_null(holding.why).key("first").boolean(holding.is_first);
  json.key("flaws").begin_array();
  for (const Flaw& flaw : holding.flaws) {
    json.begin_object()
        .key("message")
        .string(flaw.message)
        .key("damage")
        .boolean(flaw.is_damage)
        .end_object();
  }
  json.end_array().key("notes").strings(holding.notes).end_object();
}

std::vector<std::string> leftovers_of(const Shelf& shelf) {
  std::vector<std::string> names;
  if (!shelf.survey) return names;
  for (const Leftover& leftover : shelf.survey->leftovers) names.push_back(leftover.name);
  return names;
}

void write_root(const Shelf& shelf, JsonWriter& json) {
  const Survey survey = shelf.survey.value_or(Survey());
  const Claim* claim = survey.ruling_claim();
  json.begin_object().key("path").string(shelf.path).key("root").string(shelf.root);
  add_count(json, "generation", claim != nullptr ? std::optional(claim->generation) : std::nullopt);
  json.key("writer").string_or_null(claim != nullptr ? claim->writer : "").key("fenced");
  survey.fenced ? json.string(*survey.fenced) : json.null();
  json.key("leftovers").strings(leftovers_of(shelf)).key("damage").strings(shelf.damage);
  json.key("revocations").begin_array();
  for (const Revocation& revocation : survey.revocations) {
    json.begin_object().key("generation").integer(revocation.generation);
    json.key("from_step").integer(revocation.from_step).key("reason").string(revocation.reason).end_object();
  }
  json.end_array().end_object();
}

std::string cell(std::optional<std::uint64_t> number) { return number ? std::to_string(*number) : "-"; }

std::string state_cell(const Holding& holding, Depth depth) {
  const Soundness status = status_of(holding, depth);
  std::vector<std::string> words;
  const bool counts = holding.standing == Standing::kCurrent;
  if (status != Soundness::kComplete || holding.root.empty())
    words.emplace_back(status == Soundness::kUnknown ? "cannot tell" : to_word(status));
  if (!counts || words.empty()) words.emplace_back(to_word(holding.standing));
  if (holding.is_first) words.emplace_back("tried first");
  return join(words, ", ");
}

std::string name_in(const Shelf& shelf, const Holding& holding) {
  const std::string above = path_in(shelf.path, "");
  return holding.path.starts_with(above) ? holding.path.substr(above.size()) : holding.path;
}

void write_table(const Shelf& shelf, Depth depth, Page& page) {
  const bool ours = !shelf.holdings.front().foreign;
  std::vector<std::vector<std::string>> rows{{ours ? "GEN" : "NAME", ours ? "STEP" : "FORMAT", "RANKS",
                                              "SIZE", ours ? "COMMITTED" : "WRITTEN", "STATE"}};
  for (const Holding& holding : shelf.holdings) {
    rows.push_back({ours ? cell(generation_of(holding)) : name_in(shelf, holding),
                    ours ? cell(holding.step()) : std::string(format_of(holding)), cell(holding.ranks),
                    holding.size_bytes ? format_size(*holding.size_bytes) : "-",
                    holding.time ? format_time(to_seconds(*holding.time)) : "-", state_cell(holding, depth)});
  }
  page.table(rows);
}

void write_flaws(const Holding& holding, Page& page) {
  auto flaws = holding.flaws;
  std::ranges::stable_partition(flaws, &Flaw::is_damage);
  for (const Flaw& flaw : std::span(flaws).first(std::min(flaws.size(), kMostFlawsShown))) {
    page.field(flaw.is_damage ? "Damage" : "Unknown", flaw.message,
               flaw.is_damage ? Style::kAlarm : Style::kCaution);
  }
  if (flaws.size() > kMostFlawsShown) {
    page.field("",
               fmt::format("and {}; --json gives all", counted(flaws.size() - kMostFlawsShown, "more file")));
  }
  for (const std::string& note : holding.notes) page.field("Note", note, Style::kCaution);
}

void write_load(const Shelf& shelf, Depth depth, Time now, Page& page) {
  const Holding* taken = resumed_from(shelf);
  if (taken == nullptr) {
    return page.field("Load",
                      shelf.holdings.empty() ? "finds no checkpoint yet" : "has no sound checkpoint to take",
                      shelf.holdings.empty() ? Style::kPlain : Style::kAlarm);
  }
  const Duration age = to_seconds(now) - to_seconds(taken->time.value_or(now));
  page.field("Load",
             fmt::format("{} {}, committed {} ago{}", taken->is_first ? "takes" : "falls back to",
                         name_in(shelf, *taken), format_duration(std::max(age, Duration())),
                         depth == Depth::kEveryByte ? "" : ", if its data is sound (`verify` reads it)"),
             taken->is_first ? Style::kGood : Style::kCaution);
}

void write_records(const Shelf& shelf, const Survey& survey, Page& page) {
  if (const Claim* claim = survey.ruling_claim()) {
    page.field("Writer", fmt::format("generation {}, claimed by {} at {}", claim->generation, claim->writer,
                                     format_time(to_seconds(claim->time))));
  }
  if (survey.fenced) page.field("Fenced", "another site has taken over: " + *survey.fenced, Style::kAlarm);
  for (const Revocation& revocation : survey.revocations) {
    page.field("Revoked",
               fmt::format("from step {}, up to generation {}{}{}", revocation.from_step,
                           revocation.generation, revocation.reason.empty() ? "" : ": ", revocation.reason));
  }
  if (const auto names = leftovers_of(shelf); !names.empty()) {
    page.field("Leftovers", join(names, ", ") + " (being written, or interrupted)");
  }
}

void write_shelf(const Shelf& shelf, Depth depth, Time now, Page& page) {
  page.paragraph(shelf.path, Style::kBold);
  if (!shelf.holdings.empty()) write_table(shelf, depth, page);
  const auto has_remarks = [](const Holding& one) { return !one.flaws.empty() || !one.notes.empty(); };
  if (!shelf.holdings.empty() && (shelf.survey || std::ranges::any_of(shelf.holdings, has_remarks)))
    page.blank_line();
  for (const Holding& holding : shelf.holdings) write_flaws(holding, page);
  for (const std::string& damage : shelf.damage) page.field("Damage", damage, Style::kAlarm);
  if (!shelf.survey) return;
  // Of a selection, nothing follows for a load.
  if (shelf.holdings.size() == shelf.survey->checkpoints.size()) write_load(shelf, depth, now, page);
  write_records(shelf, *shelf.survey, page);
}

struct Tally {
  std::map<Soundness, std::uint64_t> checkpoints;
  std::uint64_t damaged_records = 0;
  std::uint64_t roots_with_none = 0;
};

Tally tally_of(const Inventory& inventory) {
  Tally tally;
  for (const Shelf& shelf : inventory.shelves) {
    for (const Holding& holding : shelf.holdings) ++tally.checkpoints[status_of(holding, Depth::kEveryByte)];
    tally.damaged_records += shelf.damage.size();
    tally.roots_with_none += shelf.has_none_that_counts() ? 1 : 0;
  }
  return tally;
}

bool has_sound(const Inventory& inventory, ForeignKind kind) {
  return std::ranges::any_of(inventory.shelves, [&](const Shelf& shelf) {
    return std::ranges::any_of(shelf.holdings, [&](const Holding& holding) {
      return holding.foreign && holding.foreign->kind == kind && holding.flaws.empty();
    });
  });
}

}  // namespace

void add_count(JsonWriter& json, std::string_view key, std::optional<std::uint64_t> count) {
  json.key(key);
  count ? json.integer(*count) : json.null();
}

std::string_view to_word(Soundness soundness) {
  constexpr std::array kWords{"complete", "sound", "damaged", "unknown", "gone"};
  return kWords.at(static_cast<std::size_t>(soundness));
}

Soundness status_of(const Inventory& inventory) {
  auto [counts, damaged_records, roots_with_none] = tally_of(inventory);
  if (counts[Soundness::kDamaged] + damaged_records > 0) return Soundness::kDamaged;
  const bool is_open =
      counts[Soundness::kUnknown] > 0 || roots_with_none > 0 || !inventory.unreadable.empty();
  return is_open || counts[Soundness::kSound] == 0 ? Soundness::kUnknown : Soundness::kSound;
}

void write_inventory(const Inventory& inventory, Depth depth, JsonWriter& json) {
  json.key("checkpoints").begin_array();
  for (const Shelf& shelf : inventory.shelves) {
    for (const Holding& holding : shelf.holdings) write_holding(holding, depth, json);
  }
  json.end_array().key("folders").begin_array();
  for (const Shelf& shelf : inventory.shelves) {
    if (!shelf.root.empty()) write_root(shelf, json);
  }
  json.end_array().key("unreadable").begin_array();
  for (const Error& error : inventory.unreadable) json.string(error.message);
  json.end_array();
}

void write_inventory(const Inventory& inventory, Depth depth, Time now, Page& page) {
  for (const Shelf& shelf : inventory.shelves) {
    if (!page.text().empty()) page.blank_line();
    write_shelf(shelf, depth, now, page);
  }
  for (const Error& error : inventory.unreadable) page.field("Unknown", error.message, Style::kCaution);
}

void write_verdict(const Inventory& inventory, Page& page) {
  auto [counts, damaged_records, roots_with_none] = tally_of(inventory);
  std::vector<std::string> parts{fmt::format("{} sound", counts[Soundness::kSound])};
  if (counts[Soundness::kDamaged] > 0)
    parts.push_back(fmt::format("{} damaged", counts[Soundness::kDamaged]));
  if (counts[Soundness::kUnknown] > 0)
    parts.push_back(fmt::format("{} that cannot be judged", counts[Soundness::kUnknown]));
  if (counts[Soundness::kGone] > 0)
    parts.push_back(fmt::format("{} removed meanwhile", counts[Soundness::kGone]));
  if (damaged_records > 0) parts.push_back(counted(damaged_records, "damaged record"));
  if (roots_with_none > 0) parts.push_back(counted(roots_with_none, "root") + " where no checkpoint counts");
  if (!inventory.unreadable.empty())
    parts.push_back(counted(inventory.unreadable.size(), "path") + " not read");
  const Soundness status = status_of(inventory);
  const Style trouble = status == Soundness::kDamaged ? Style::kAlarm : Style::kCaution;
  page.blank_line();
  page.paragraph(join(parts, ", ") + ".", status == Soundness::kSound ? Style::kGood : trouble);
  if (has_sound(inventory, ForeignKind::kDcp)) {
    page.paragraph(
        "DCP's CRCs cover all tensors and values, but neither .metadata nor the zip headers, which were only "
        "checked "
        "for consistency. A shard of the same size from another step cannot be told from the right one.",
        Style::kFaint);
  } else if (has_sound(inventory, ForeignKind::kTorchSave)) {
    page.paragraph(
        "torch.save's CRCs cover all tensors and values, but not the zip headers, which were only checked "
        "for "
        "consistency.",
        Style::kFaint);
  }
}

}  // namespace backstay::ckpt
