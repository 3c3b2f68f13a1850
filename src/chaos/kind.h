#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "chaos/action.h"
#include "chaos/fault.h"

namespace backstay::chaos {

// What was found on the target. In a dry run nothing is, and each fact reads as "<name>".
struct Facts {
  std::map<std::string, std::string, std::less<>> known;

  std::string operator[](std::string_view name) const;
  bool has(std::string_view name) const { return known.contains(name); }
  // Set by the holder before it calls a kind. The folder is the fault's own, lies beside its journal, and is
  // removed once all is undone; it does not yet exist while the kind looks.
  std::string scratch() const { return (*this)["scratch"]; }
  std::string id() const { return (*this)["id"]; }  // of the run: 12 letters and digits
};

// Starts a target that takes in all that lies below it.
inline constexpr std::string_view kFolderTarget = "folder ";

struct Survey {
  Facts facts;
  std::vector<std::string> targets;  // "interface ib0", "process 12": one fault at a time on each
  std::size_t processes = 0;         // that it would strike, for the blast radius
  std::size_t gpus = 0;
  // For the marker (records/injection_marker.h), which keeps its findings from counting as real.
  std::vector<std::string> components;
  std::vector<std::string> glyphs;
  std::vector<std::string> notes;  // sentences for the report: "The job uses TCP over eth0."
};

// What the fault has really struck so far.
struct Hits {
  std::uint64_t count = 0;
  std::string of;      // "packets dropped"
  std::string detail;  // a sentence, or empty
};

using Environment = std::map<std::string, std::string>;

struct FaultKind {
  // kSynthetic: only those who read a report of it see it. kPhysical: the system really suffers it.
  enum class Nature : std::uint8_t { kSynthetic, kPhysical };
  // Whose consent it needs. Under kNode the holder checks the node's opt-in file; under the others the kind
  // does its own checking, with find_workload() or check_folder_opted_in(), or by a label or a feature.
  enum class Scope : std::uint8_t { kNode, kOwnCheck };
  enum class Side : std::uint8_t { kTarget, kRunner };  // where it is carried out

  std::string_view name;
  std::string_view summary;
  Nature nature = Nature::kPhysical;
  Scope scope = Scope::kNode;
  Side side = Side::kTarget;
  std::string_view caveat;  // sentences that plans and reports always show
  std::vector<Parameter> parameters;
  bool needs_workload = false;
  bool loads_gpus = false;  // then the experiment must give limits of temperature and power

  // All may be null but `look`, `actions` and `hits`.

  // What no one parameter shows, such as two that exclude each other. Pure.
  Result<void> (*check)(const Fault&) = nullptr;
  // Why this machine cannot do it, such as "needs root"; empty if it can.
  std::string (*obstacle)() = nullptr;
  // Reads the target and changes nothing. `survey` comes with the scratch folder and the id. An error refuses
  // the fault.
  Result<void> (*look)(const Fault&, Survey& survey) = nullptr;
  // Just before the first action, for a baseline of the hits: the runner may have waited since `look`.
  Result<void> (*look_again)(const Fault&, Facts& facts) = nullptr;
  // Pure, and must bear facts that read "<name>".
  std::vector<Action> (*actions)(const Fault&, const Facts&) = nullptr;
  // Asked about once a second while the fault lasts, and just before its undo. The greatest count stands.
  Result<Hits> (*hits)(const Fault&, const Facts&) = nullptr;
  // For `workload.start`: what it has from its start, such as a shim that is still idle.
  Result<Environment> (*start_environment)(const Fault&) = nullptr;
  // If set, the fault needs `workload.start`. Once the actions are done, the runner starts the job anew with
  // this added, and after the undo once more without it.
  Environment (*fault_environment)(const Fault&, const Facts&) = nullptr;
};

// The kinds of one strategy, with the ops that only they use.
struct Family {
  std::vector<FaultKind> kinds;
  std::vector<OpKind> ops;
};

const std::vector<FaultKind>& all_kinds();
const FaultKind* find_kind(std::string_view name);
const OpKind* find_op(std::string_view name);

// "physical", and the same with what it means.
std::string_view nature_name(FaultKind::Nature nature);
std::string nature_text(FaultKind::Nature nature);

// For `obstacle`: "needs root", "needs tc and nft on PATH", or empty.
std::string lacking(bool needs_root, const std::vector<std::string_view>& programs);

}  // namespace backstay::chaos
