#include "chaos/traffic_selection.h"

#include "base/words.h"

namespace backstay::chaos::traffic {

std::string spared_text(const std::vector<Connection>& connections, const std::vector<std::string>& ports) {
  std::vector<std::string> words;
  words.reserve(connections.size() + ports.size());
  for (const auto& one : connections) {
    words.push_back(fmt::format("{},{},{}", one.local_port, one.peer, one.peer_port));
  }
  for (const auto& port : ports) words.push_back(fmt::format("{0},, ,,{0}", parse_u64(port).value_or(0)));
  return join(words, " ");
}

Selection selection_in(std::span<const std::string> arguments) {
  const auto peers = split_words(arguments[1]);
  Selection selection{.interface = arguments[0], .peers = {peers.begin(), peers.end()}};
  for (const auto word : split_words(arguments[2])) {
    const auto parts = split(word, ',');
    if (parts.size() != 3) continue;
    selection.spared.push_back({std::string(parts[0]), std::string(parts[1]), std::string(parts[2])});
  }
  return selection;
}

}  // namespace backstay::chaos::traffic
