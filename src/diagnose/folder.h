#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <memory>
#include <optional>

#include "base/bytes.h"
#include "base/shape.h"
#include "catalog/catalog.h"
#include "diagnose/remarks.h"
#include "diagnose/source.h"
#include "diagnose/unknown_lines.h"

namespace backstay {

// What the folders of one thread share. It changes no result.
class Workbench {
 public:
  explicit Workbench(const Catalog& catalog) : catalog_(catalog) {}

  const Catalog& catalog() const { return catalog_; }
  std::string_view shape(std::string_view message) { return shaper_.shape(message); }
  // The catalogue's, but quick for the routine shapes that every host has.
  Catalog::Candidates candidates(std::string_view shape, std::uint64_t hash);

 private:
  const Catalog& catalog_;
  Shaper shaper_;
  std::vector<std::uint64_t> without_candidates_ =
      std::vector<std::uint64_t>(1 << 12);  // hashes, by their low bits
};

// Folds the records of one source as they come.
class Folder {
 public:
  // One of `many` in a file saves memory at some cost in time. That changes no result.
  Folder(Workbench& bench, const Origin& origin, const Record& first, bool one_of_many = false);

  bool takes(const Record& record) const {
    return record.clock == source_.clock && record.channel == source_.channel &&
           record.section == source_.section && same_text(record.host, source_.host);
  }
  void add(const Record& record);

  bool overflowed() const { return unknown_.overflowed(); }
  Source finish();

 private:
  // What is remembered of a shape: never the verdict, since Xid 13 and Xid 79 have one shape.
  struct Known {
    std::uint32_t candidates = 0;  // an index into candidates_
    std::uint32_t unknown_index = 0;
    std::uint32_t generation = 0;  // of the unknown lines when that index was found; they start at 1
  };

  bool add_if_known(const Record& record, const Catalog::Candidates& candidates);
  Known learn_shape(std::string_view shape, std::uint64_t hash);
  void add_unknown(const Record& record, std::string_view shape, std::uint64_t hash, Known& known);
  void add_match(const Record& record, Match match);
  void add_remark(const Record& record, Match match);
  void add_facts(const Match& match, Time time);
  void add_pci_device(const Record& record);
  void bound_bursts(const Glyph* glyph);
  void advance_clock(const Record& record);
  void note_boot(Time boot);

  Workbench& bench_;
  Source source_;
  UnknownLines unknown_;
  std::unique_ptr<Remarks> remarks_;  // few sources have any
  tsl::robin_map<std::uint64_t, Known> shapes_;
  std::vector<Catalog::Candidates> candidates_{1};  // the first is empty
  std::optional<std::size_t> previous_burst_;       // that took the record before
  std::array<char, 256> last_text_{};               // copied for every line, so not a string
  std::size_t last_text_bytes_ = 0;
  std::int64_t boot_credit_ = 0;  // uptimes that made sense, less those that did not
};

}  // namespace backstay
