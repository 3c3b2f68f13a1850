#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "catalog/glyph.h"
#include "catalog/message.h"

namespace backstay {

// What messages mean: the built-in glyphs, rules and tables, and the user's. Immutable once loaded, and safe
// to share between threads. Copies share their contents, to which glyph pointers and matches refer.
class Catalog {
 public:
  // What a shape (base/shape.h) may match. Cache this, never a verdict: Xid 13 and Xid 79 have one shape.
  using Candidates = std::vector<std::uint32_t>;

  // Reads every .yaml and .yml file in and below the folders. A later folder wins over an earlier one.
  [[nodiscard]] static Result<Catalog> load(const std::vector<std::string>& user_folders = {});

  Candidates candidates(std::string_view shape) const;
  // False only if the words of this text, added to a shape, would give it no new candidate.
  bool may_ask_for(std::string_view text) const;
  // With no candidates, no id and from_bmc false, there is never a match, so callers skip the call.
  // A BMC's message needs no candidates: its words include the sensor's, and are looked up here.
  std::optional<Match> match(const Message& message, const Candidates& candidates) const;
  // For the odd message.
  std::optional<Match> match(const Message& message) const;

  const Glyph* find(std::string_view name) const;
  const Glyphs& glyphs() const;
  std::vector<std::string_view> message_ids() const;
  std::vector<std::string_view> examples() const;  // one line for each rule

 private:
  class Contents;
  explicit Catalog(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

  std::shared_ptr<const Contents> contents_;
};

}  // namespace backstay
