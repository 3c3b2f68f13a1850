#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "diagnose/read_sources.h"

namespace backstay {

class KeyStore;

struct DigestRequest {
  std::vector<std::string> paths;
  std::string output;    // is not read, should it lie among the logs
  std::string host;      // that the logs are of; may be empty
  std::string own_host;  // this machine, for its own logs where nothing else names their host
  std::uint32_t part = 0;
  std::uint32_t parts = 1;
  unsigned threads = 1;
  const KeyStore* redact_with = nullptr;
};

struct Digest {
  std::string bytes;
  std::size_t files = 0;
  std::uint64_t events = 0;
  std::uint64_t log_bytes = 0;  // once unpacked
  bool assumed_own_host = false;
  std::vector<std::string> warnings;  // never redacted
};

// Fails if a path is missing, or if all of the logs hold no record. One part of them may well hold none.
[[nodiscard]] Result<Digest> make_digest(const DigestRequest& request, const Catalog& catalog);

}  // namespace backstay
