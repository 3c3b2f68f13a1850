#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "redact/addresses.h"
#include "redact/mentions.h"

namespace backstay {

// What is known only by having been learnt: hosts, domains, users and serials.
class LearntNames {
 public:
  explicit LearntNames(Pseudonyms& pseudonyms) : pseudonyms_(pseudonyms) {}

  void learn_host(std::string_view name);
  void learn_domain(std::string_view name);
  void learn_user(std::string_view name);
  void learn_serial(std::string_view text);

  // Whether some name is an ordinary word, which is replaced only at the places where names stand.
  bool needs_places() const { return needs_places_; }

  // `text` starts with a word.
  std::optional<Replacement> replace(std::string_view text, bool at_place);

 private:
  enum class Where { kAnywhere, kAsSpelled, kAtPlaces };
  struct Known {
    Mention::Kind kind;
    Where where;
    std::string spelling;
  };

  void add(std::string_view name, Mention::Kind kind, Where where);
  bool is_in_series(std::string_view word) const;
  bool is_host(std::string_view word) const;
  std::size_t domain_size(std::string_view text, bool after_host) const;
  std::optional<Replacement> replace_word(std::string_view word, std::string_view after, bool at_place);
  std::optional<Replacement> replace_list(std::string_view text);

  Pseudonyms& pseudonyms_;
  std::unordered_map<std::string, Known> known_;  // by lower case
  std::unordered_set<std::string> domains_;
  std::unordered_set<std::string> partial_domains_;  // "hpc" of hpc.acme.com, known only after a host
  std::unordered_set<std::string> series_;  // "gpu-r###-n#", so that a neighbour with no logs is known too
  std::unordered_set<std::string> starts_;  // to pass over most words quickly; see start_of()
  std::unordered_map<std::string, std::string> lists_;  // empty for what is no list of hosts
  std::size_t longest_ = 0;
  bool needs_places_ = false;
};

}  // namespace backstay
