#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "base/shape.h"
#include "logs/header.h"
#include "logs/joiner.h"
#include "logs/reader.h"
#include "logs/syslog_form.h"

namespace backstay {

// Syslog, the journal as text, dmesg and /dev/kmsg; and the last resort for every other line.
class TextReader final : public Reader {
 public:
  using Reader::Reader;

  bool claim(const Line& line) override;
  void finish() override;

  // A line with no header. It takes the host and time of the line before, which it may well continue.
  void add_plain(const Line& line);
  // A line whose header another reader parsed.
  void add(const Line& line, const Header& header);
  // What follows has nothing to do with what came before.
  void forget_previous_line();

 private:
  struct Host {
    Joiner joiner;
    std::optional<Time> last_dated;  // guides the year of the next stamp
    Duration year_shift{};           // from kPlaceholderYear, as of that stamp
    std::optional<Duration> last_uptime;
    std::uint32_t boots = 0;
  };
  struct NameHash {
    using is_transparent = void;
    std::size_t operator()(std::string_view name) const { return hash_text(name); }
  };
  using Hosts = std::unordered_map<std::string, Host, NameHash, std::equal_to<>>;

  Stamp complete(const Header& header, Host& host);
  Time dated(Time stamp, Host& host) const;
  bool is_marker(std::string_view text);
  void deliver(const Line& line, const Header& header);

  SyslogForm form_;
  Hosts hosts_;
  Hosts::value_type* current_ = nullptr;
  Stamp previous_;
  bool in_pstore_ = false;
};

}  // namespace backstay
