#include "chaos/nccl_change.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace backstay::chaos::nccl {
namespace {

std::string echo(std::string_view variable, std::string_view value) {
  return fmt::format("{} set by environment to {}", variable, value);
}

Change setting(const std::string& variable, const std::string& value, std::string_view banned) {
  return {{{variable, value}}, {{echo(variable, value)}}, banned};
}

Change without(std::string_view transport) {
  if (transport == "shm") return setting("NCCL_SHM_DISABLE", "1", "via SHM");
  if (transport == "nvls") return setting("NCCL_NVLS_ENABLE", "0", "");
  if (transport == "gdr") return setting("NCCL_NET_GDR_LEVEL", "LOC", "/GDRDMA");
  // Older releases log it as the level that it stands for.
  if (transport == "p2p")
    return {{{"NCCL_P2P_DISABLE", "1"}},
            {{echo("NCCL_P2P_DISABLE", "1"), echo("NCCL_P2P_LEVEL", "LOC")}},
            "via P2P"};
  // NCCL_IB_DISABLE alone would leave a network plugin in use.
  return {{{"NCCL_IB_DISABLE", "1"}, {"NCCL_NET", "Socket"}},
          {{echo("NCCL_IB_DISABLE", "1"), echo("NCCL_NET", "Socket")}},
          "via NET/IB"};
}

// The value must end where the echo does: LL is not LL128.
bool has_echo(std::string_view log, const std::string& echo) {
  return contains(log, echo + "\n") || contains(log, echo + ".\n");
}

bool has_read(std::string_view log, const Change& change) {
  return std::ranges::all_of(change.echoes, [&](const std::vector<std::string>& spellings) {
    return std::ranges::any_of(spellings, [&](const std::string& one) { return has_echo(log, one); });
  });
}

// "... NCCL INFO Channel 00/0 : 0[0] -> 1[1] [send] via NET/Socket/0"
std::string routes_and_warning(const std::vector<std::string>& logs) {
  std::set<std::string> routes;
  std::string warning;
  for (const std::string& log : logs) {
    for (const std::string_view line : split(log, '\n')) {
      if (const auto at = line.find("NCCL WARN "); at != line.npos && warning.empty())
        warning = fmt::format(" The first warning: {}", line.substr(at, 300));
      const auto via = line.find(" via ");
      if (via == line.npos || !contains(line, "INFO Channel ")) continue;
      const auto parts = split(line.substr(via + 5), '/');
      routes.insert(parts[0] == "NET" && parts.size() > 1 ? fmt::format("NET/{}", parts[1])
                                                          : std::string(parts[0]));
    }
  }
  return (routes.empty() ? ""
                         : fmt::format(" Channels go via {}.", join({routes.begin(), routes.end()}, ", "))) +
         warning;
}

}  // namespace

Change change_of(const Fault& fault) {
  if (fault.has("disable")) return without(fault.text("disable"));
  Change change;
  for (const auto& [name, variable] :
       {std::pair("algorithm", "NCCL_ALGO"), std::pair("protocol", "NCCL_PROTO")}) {
    if (fault.has(name)) change.variables[variable] = fault.text(name);
  }
  // Spelled anew, since NCCL would read "010" as octal.
  for (const auto& [name, variable] :
       {std::pair("ib_timeout", "NCCL_IB_TIMEOUT"), std::pair("ib_retries", "NCCL_IB_RETRY_CNT")}) {
    if (fault.has(name)) change.variables[variable] = std::to_string(fault.count(name));
  }
  for (const auto& [variable, value] : change.variables) change.echoes.push_back({echo(variable, value)});
  if (fault.has("heartbeat"))
    change.variables["TORCH_NCCL_HEARTBEAT_TIMEOUT_SEC"] =
        std::to_string(fault.length("heartbeat") / std::chrono::seconds(1));
  return change;
}

Hits hits_in(const std::vector<std::string>& logs, const Change& change) {
  Hits hits{.of = "processes whose NCCL took the setting"};
  hits.count = std::ranges::count_if(logs, [&](const std::string& log) {
    return has_read(log, change) && (change.banned.empty() || !contains(log, change.banned));
  });
  hits.detail = logs.empty()
                    ? "No process wrote an NCCL log: the job does not use NCCL, sets NCCL_DEBUG_FILE itself, "
                      "or cannot reach the folder."
                    : fmt::format("NCCL wrote {}.{}", counted(logs.size(), "log"), routes_and_warning(logs));
  return hits;
}

}  // namespace backstay::chaos::nccl
