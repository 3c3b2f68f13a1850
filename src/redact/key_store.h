#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "logs/input.h"
#include "redact/redactor.h"

namespace backstay {

struct RedactSettings {
  std::string key_file;            // if empty, the one in the user's state folder, made on first use
  std::vector<std::string> names;  // more hosts or words to replace; each may be a list of hosts
};

// The key, and beside it what each pseudonym stood for. Neither may leave the site.
class KeyStore {
 public:
  [[nodiscard]] static Result<KeyStore> open(const RedactSettings& settings);

  std::unique_ptr<Redactor> make_redactor() const;

  // Each run adds a file of its own, so many hosts can share one store without a lock.
  [[nodiscard]] Result<void> save(const Originals& originals) const;
  [[nodiscard]] Result<Originals> load() const;

  // Should the store lie among the logs.
  void leave_out_of(Inputs& inputs) const;

 private:
  KeyStore(RedactSettings settings, std::string key) : settings_(std::move(settings)), key_(std::move(key)) {}
  std::string originals_folder() const { return settings_.key_file + ".originals"; }

  RedactSettings settings_;
  std::string key_;
};

}  // namespace backstay
