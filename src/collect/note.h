#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "logs/stamps.h"

namespace backstay {

inline constexpr std::string_view kNoteFile = "collection.txt";

// How an attempt ended. The first four are of reaching a host or a BMC, the rest and "ok" of one probe.
inline constexpr std::string_view kOk = "ok";
inline constexpr std::string_view kUnreachable = "unreachable";
inline constexpr std::string_view kRefused = "refused";
inline constexpr std::string_view kUntested = "untested";  // what failed may be on our side
inline constexpr std::string_view kMissing = "missing";
inline constexpr std::string_view kDenied = "denied";
inline constexpr std::string_view kTimeout = "timeout";
inline constexpr std::string_view kCut = "cut";
inline constexpr std::string_view kFailed = "failed";

// What was asked of one host and how that went. CollectionReader reads its text.
struct HostNote {
  struct Entry {
    Time time;
    std::string kind;
    std::string name;
    std::string value;
    std::string detail;
  };

  std::vector<Entry> entries;

  // `way` is "local", "ssh", "kubelet", "redfish" or "ipmi".
  void reach(std::string_view way, std::string_view outcome, std::string_view detail = "");
  void probe(std::string_view name, std::string_view outcome, std::string_view detail = "");
  // An empty value is left out.
  void fact(std::string_view name, std::string_view value);
  // What a clock showed when ours showed `ours`. A BMC's clock is named after the file that it stamped.
  void clock(std::string_view name, Stamp shown, Time ours);
  void gap(std::string_view text);

  bool has(std::string_view kind, std::string_view name, std::string_view value) const;
  bool ran_probes() const { return has("reach", "ssh", kOk) || has("reach", "local", kOk); }
  // Whatever a host said stays on its own line.
  std::string text(std::string_view host) const;
};

}  // namespace backstay
