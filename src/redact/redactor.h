#pragma once

#include <string>
#include <string_view>
#include <unordered_set>

#include "redact/addresses.h"
#include "redact/mentions.h"
#include "redact/names.h"

namespace backstay {

// Replaces what identifies a site, its machines and its people. It must first be shown all of the text, since
// a name that one line gives away may stand bare in an earlier one. Not for use by two threads at once.
class Redactor {
 public:
  explicit Redactor(std::string key) : pseudonyms_(std::move(key)) {}
  Redactor(const Redactor&) = delete;
  Redactor& operator=(const Redactor&) = delete;

  void learn(const Mention& mention);
  void learn_text(std::string_view text);
  // A value whose label stands apart from it, such as a cell under its heading.
  void learn_value(std::string_view label, std::string_view value);

  // `marked` are parts of `text` that the caller knows to be names.
  std::string text(std::string_view text, Mentions marked = {});
  std::string value(std::string_view label, std::string_view value);
  std::string host(std::string_view name) { return text(name, {{Mention::Kind::kHost, name}}); }
  std::string path(std::string_view path);

  const Originals& originals() const { return pseudonyms_.originals(); }

 private:
  void learn_hosts(std::string_view list, bool is_sure);

  Pseudonyms pseudonyms_;
  AddressReplacer addresses_{pseudonyms_};
  LearntNames names_{pseudonyms_};
  std::unordered_set<std::string> lists_learnt_;
};

// Puts the originals back into a text, such as a vendor's answer.
std::string restore(std::string_view text, const Originals& originals);

}  // namespace backstay
