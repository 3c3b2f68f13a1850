#pragma once

#include <cstdint>
#include <functional>
#include <memory>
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

class GlyphPool;

inline constexpr std::uint32_t kMaxParts = 1'000'000;

// What one file on disk gave, be it an archive of many. A digest is a list of these.
struct FileSources {
  std::string path;   // empty if this holds only the warnings of a listing, or says which part was digested
  std::string named;  // the path on the command line that led to it
  std::uint32_t named_index = 0;
  std::uint32_t named_count = 1;
  std::uint32_t part = 0;  // see `digest --part`
  std::uint32_t parts = 1;
  std::string host;  // see `digest --host`; it is the first folder of `path`

  std::uint64_t events = 0;
  std::vector<std::string> warnings;
  std::vector<Source> sources;
  bool from_digest = false;
};

struct Files {
  std::vector<FileSources> files;
  std::shared_ptr<GlyphPool> glyphs;  // those of digests; must outlive the sources
};

struct Sources {
  std::vector<Source> sources;
  std::uint64_t events = 0;  // lines and entries read
  std::vector<std::string> warnings;
  std::shared_ptr<GlyphPool> glyphs;  // as in Files
};

// Reads and folds every file, and unpacks the digests among them. The result does not depend on the number of
// threads.
Files read_files(const Inputs& inputs, const Catalog& catalog, unsigned threads,
                 const OnProgress& on_progress);
// What the logs behind any digests would have given.
Sources merge_files(Files read);
// Both steps.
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
