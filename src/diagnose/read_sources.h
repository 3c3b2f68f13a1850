#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "diagnose/source.h"
#include "logs/input.h"

namespace backstay {

struct ReadProgress {
  std::size_t files_done = 0;
  std::size_t files = 0;
  std::uint64_t bytes = 0;
};
// Called often, from one thread at a time.
using OnProgress = std::function<void(const ReadProgress&)>;

struct Sources {
  std::vector<Source> sources;
  std::uint64_t events = 0;  // lines and entries read
  std::vector<std::string> warnings;
};

// Reads and folds every file. The result does not depend on the number of threads.
Sources read_sources(const Inputs& inputs, const Catalog& catalog, unsigned threads,
                     const OnProgress& on_progress);

// Collects the warnings of one file after another, with a limit for each.
class WarningList {
 public:
  void begin(const Origin& origin);
  void add(std::string_view message);
  std::vector<std::string> take() { return std::move(warnings_); }

 private:
  std::string name_;
  std::size_t count_ = 0;
  std::vector<std::string> warnings_;
};

// The error for input with no record in it.
Error nothing_to_read(const std::vector<std::string>& paths, const std::vector<std::string>& warnings);

}  // namespace backstay
