#pragma once

#include <algorithm>

#include "base/text.h"
#include "formats/json.h"
#include "os/deadline.h"
#include "replica/store.h"

namespace backstay::replica {

// What rclone prints while it works: its log with statistics, as JSON, and any digests.
class Transcript {
 public:
  static constexpr std::size_t kDigestSize = 40;

  Transcript(const Progress& progress, Duration patience)
      : progress_(progress), patience_(patience), silence_(patience) {}

  bool take(std::string_view bytes) {
    pending_ += bytes;
    for (auto end = pending_.find('\n'); end != std::string::npos; end = pending_.find('\n')) {
      take_line(std::string_view(pending_).substr(0, end));
      pending_.erase(0, end + 1);
    }
    if (silence_.passed()) complaint = fmt::format("nothing has moved for {}", format_duration(patience_));
    return wanted_ && !silence_.passed() && pending_.size() < kLongestLine;
  }

  Digests digests;
  std::string complaint;

 private:
  static constexpr std::size_t kLongestLine = 1 << 20;

  void take_line(std::string_view line) {
    if (line.empty()) return tell(0);
    if (line.size() > kDigestSize + 2 && std::ranges::all_of(line.substr(0, kDigestSize), is_hex)) {
      digests[std::string(line.substr(kDigestSize + 2))] = line.substr(0, kDigestSize);
      silence_ = Deadline(patience_);
      return;
    }
    const auto entry = parse_json(line);
    if (!entry || !entry->has("stats")) {
      if (!entry || (*entry)["level"].text != "warning") complaint = entry ? (*entry)["msg"].text : line;
      return;
    }
    const auto count = [&](std::string_view key) {
      return parse_u64((*entry)["stats"][key].text).value_or(0);
    };
    const std::uint64_t bytes = count("bytes");
    const std::uint64_t files = count("checks") + count("transfers") + count("deletes") + count("renames");
    if (bytes != bytes_ || files != files_) silence_ = Deadline(patience_);
    tell(bytes > bytes_ ? bytes - bytes_ : 0);
    bytes_ = bytes;
    files_ = files;
  }

  void tell(std::uint64_t bytes) {
    if (progress_(bytes)) return;
    wanted_ = false;
    complaint = "stopped";
  }

  const Progress& progress_;
  Duration patience_;
  Deadline silence_;
  std::string pending_;
  std::uint64_t bytes_ = 0;
  std::uint64_t files_ = 0;
  bool wanted_ = true;
};

}  // namespace backstay::replica
