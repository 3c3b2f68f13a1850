#pragma once

#include <filesystem>
#include <fstream>

#include "base/text.h"
#include "chaos/holding.h"
#include "os/cores.h"
#include "os/machine.h"

namespace backstay::chaos {

// A node with the stand-ins' eight GPUs (tests/stand_ins/steering.h). The CPU back end poses as
// backstay-burn-cuda, on a GPU that has 32 MiB free.
class GpuNode : public Holding {
 public:
  explicit GpuNode(std::string_view steering = "") {
    set("BACKSTAY_STAND_IN", scratch.write("steering", steering));
    set("LD_LIBRARY_PATH", own_programs_folder() + "/stand_ins");
    set("BACKSTAY_PROGRAMS", scratch.path("bin"));
    set("PATH", scratch.path("bin") + ":" + environment_value("PATH"));
    add_program("backstay-burn-cuda", fmt::format(R"(echo $$ >"$HERE/burn.pid"; echo "$*" >"$HERE/burn.words"
exec '{}/backstay-burn' "$@" --device {} --memory-bytes {})",
                                                  own_programs_folder(), allowed_cores().front(), 32 << 20));
    for (const std::string name : {"backstay", "backstay-helper"})
      std::filesystem::create_symlink(own_programs_folder() + "/" + name, scratch.path("bin/" + name));
  }

  void steer(std::string_view line) const {
    std::ofstream(scratch.path("steering"), std::ios::app) << fmt::format("\n{}\n", line);
  }

  // A shell script, first on PATH, in which $HERE is the node's folder.
  void add_program(const std::string& name, std::string_view script) const {
    const std::string text = fmt::format("#!/bin/sh\nHERE='{}'\n{}\n", scratch.path(), script);
    std::filesystem::permissions(scratch.write("bin/" + name, text), std::filesystem::perms::owner_all);
  }

  std::string text_of(std::string_view name) const { return read_file(scratch.path(name)).value_or(""); }

  // Of the last program to write its id to "burn.pid". Empty once it has ended.
  std::string burn_status() const {
    const std::string status =
        read_file(fmt::format("/proc/{}/status", trim(text_of("burn.pid")))).value_or("");
    return contains(status, "zombie") ? "" : status;
  }
  bool is_burning() const { return !burn_status().empty(); }

  bool await_hits() {
    return eventually([&] { return status().hits.value_or(Hits()).count > 0 || has_ended(); }) &&
           !has_ended();
  }
  // Until the load has told of some work, whether or not anyone suffers it.
  bool await_work() {
    const auto has_worked = [&] {
      const std::string detail = status().hits.value_or(Hits()).detail;
      return !detail.empty() && !contains(detail, " 0 ");
    };
    return eventually([&] { return has_worked() || has_ended(); }) && !has_ended();
  }
  FaultStatus await_end() {
    EXPECT_TRUE(eventually([&] { return has_ended(); }));
    return end();
  }
  // Empty if it was injected.
  std::string refusal(const Fault& fault, const Limits& limits = {}) {
    const auto prepared = inject(fault, limits);
    return prepared ? "" : prepared.error().message;
  }

 private:
  bool has_ended() { return status().end != FaultStatus::End::kNotYet; }
};

inline std::string stand_in_uuid(int gpu) { return fmt::format("GPU-5ca1ab1e-0000-4000-8000-{:012}", gpu); }

// Why the kind's own check refuses it; empty if it does not.
inline std::string complaint_about(const Fault& fault) {
  const auto checked = find_kind(fault.kind)->check(fault);
  return checked ? "" : checked.error().message;
}

}  // namespace backstay::chaos
