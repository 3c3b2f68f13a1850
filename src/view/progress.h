#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

namespace backstay {

// One line on a terminal that is rewritten in place. A short run shows nothing.
class ProgressLine {
 public:
  using Now = std::function<std::chrono::steady_clock::time_point()>;

  explicit ProgressLine(std::function<void(std::string_view)> write,
                        Now now = std::chrono::steady_clock::now);

  // Calls `text` only when the line is due to be drawn.
  void update(const std::function<std::string()>& text);
  void clear();

 private:
  std::function<void(std::string_view)> write_;
  Now now_;
  std::chrono::steady_clock::time_point due_;
  bool drawn_ = false;
};

}  // namespace backstay
