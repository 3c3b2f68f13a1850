#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "os/descriptor.h"
#include "os/process.h"

namespace backstay {

// Lines to and from another process. No call waits for longer than it says, so a peer or a connection that
// stalls holds up nothing.
class LineChannel {
 public:
  LineChannel(Descriptor in, Descriptor out) : in_(std::move(in)), out_(std::move(out)) {}
  // Takes over standard input, and leaves /dev/null in its place. Sends to standard output. From then on a
  // broken pipe is an error, and no signal.
  static LineChannel of_standard_streams();

  // Without its end. Nothing if none came in time, or the peer has closed.
  std::optional<std::string> receive(Duration patience);
  bool has_ended() const { return has_ended_; }
  // `line` ends in a newline. False if it was not taken within a second.
  bool send(std::string_view line);
  void close_output() { out_ = Descriptor(); }

 private:
  Descriptor in_, out_;
  std::string unread_;
  bool has_ended_ = false;
};

// A program that runs beside this one, in a session of its own. It is not ended with this.
class Companion {
 public:
  // The channel feeds its standard input. Its output and errors are appended to `output_path`, or come
  // through the channel if that is empty. The program's limits do not count.
  [[nodiscard]] static Result<Companion> start(const Program& program, const std::string& output_path);

  int pid() const { return pid_; }
  LineChannel& channel() { return channel_; }
  // None while it runs; 128 plus the signal that killed it.
  std::optional<int> exit_status();

 private:
  Companion(int pid, LineChannel channel) : pid_(pid), channel_(std::move(channel)) {}

  int pid_;
  LineChannel channel_;
  std::optional<int> status_;
};

}  // namespace backstay
