#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "collect/bundle.h"
#include "collect/note.h"
#include "collect/probes.h"

namespace backstay {

// Splits what probe_script() prints into the files of one folder, and a note. The host is not trusted: it
// chooses no path, and each probe counts once and has a limit.
class Transcript {
 public:
  static constexpr std::uint64_t kMaxFileBytes = 256 << 20;

  Transcript(std::span<const Probe> probes, std::string_view mark, Bundle& bundle, std::string folder);

  // Returns false once the script has ended.
  bool take(std::string_view bytes);
  // Keeps what there is of a probe that was cut off, for this reason.
  HostNote finish(std::string_view why);

  bool started() const { return started_; }

 private:
  void add_output(std::string_view bytes);
  void obey(std::string_view line);
  void begin(std::string_view name);
  void end(std::string_view outcome, std::string_view detail);

  std::span<const Probe> probes_;
  std::string mark_;
  Bundle& bundle_;
  std::string folder_;

  std::string pending_;
  bool started_ = false;
  bool done_ = false;
  std::set<std::string, std::less<>> begun_;
  std::optional<Probe> probe_;
  std::optional<Bundle::File> file_;
  std::string output_;  // of a probe with no file
  HostNote note_;
};

}  // namespace backstay
