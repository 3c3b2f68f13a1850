#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "logs/record.h"
#include "os/files.h"

namespace backstay {

// Where records come from: a file, or a member of an archive.
struct Origin {
  std::string path;  // as reached from what the user typed; "logs.tar/n1/syslog" for a member
  std::size_t root_bytes =
      0;                     // how much of `path` is the folder or archive that the user named, with its '/'
  bool is_argument = false;  // the user named this very file
  Time modified;

  // As reports show it: within the one folder that was named, or else in full.
  std::string name;
};

// Receives the records of one origin after another.
class LogSink : public RecordSink {
 public:
  virtual void begin(const Origin& origin) = 0;
  virtual void end() = 0;
  // Offers a stream, once unpacked, before it is read as a log. `start` holds its first bytes, and is valid
  // only during the call.
  virtual bool take_whole(const Origin& /*origin*/, std::string_view /*start*/, ByteStream& /*rest*/) {
    return false;
  }
  // Asked after each block of a log. Once the sink has warned of a limit, it needs no more of that origin.
  virtual bool has_had_enough() const { return false; }
};

struct Inputs {
  std::vector<Origin> files;
  std::vector<std::string> warnings;
};

// Finds the files under `paths`; "-" is standard input. Fails if one of `paths` is not there.
[[nodiscard]] Result<Inputs> find_inputs(const std::vector<std::string>& paths);

// Drops the files of `others`, however their paths are spelled: an inventory may lie among the logs.
void leave_out(const Inputs& others, Inputs& inputs);

// Reads files into a sink. Trouble with a file is a warning to the sink, never a failure. One for each
// thread.
class InputReader {
 public:
  // Called now and then with the number of bytes read since the last call.
  using OnBytes = std::function<void(std::size_t)>;

  explicit InputReader(LogSink& sink, OnBytes on_bytes = {}) : sink_(sink), on_bytes_(std::move(on_bytes)) {}

  void read(Origin origin);

 private:
  std::string_view read_start(ByteStream& stream, const Origin& origin);
  void read_stream(ByteStream& stream, const Origin& origin, int depth);
  void read_content(std::string_view start, ByteStream& stream, const Origin& origin);
  void read_archive(std::string_view start, ByteStream& rest, const Origin& origin, int depth);
  void read_dump(std::string bytes, ByteStream& rest, const Origin& origin);
  void read_text(std::size_t filled, ByteStream& rest, const Origin& origin);
  std::optional<std::string_view> skip_line(ByteStream& rest, char line_end);
  void warn_about(const Origin& origin, std::string message);

  LogSink& sink_;
  OnBytes on_bytes_;
  std::vector<char> buffer_;
  std::size_t warnings_ = 0;  // about the file at hand
};

}  // namespace backstay
