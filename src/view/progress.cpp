#include "view/progress.h"

#include <utility>

namespace backstay {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kEraseLine = "\r\x1b[K";

}  // namespace

ProgressLine::ProgressLine(std::function<void(std::string_view)> write, Now now)
    : write_(std::move(write)), now_(std::move(now)), due_(now_() + 300ms) {}

void ProgressLine::update(const std::function<std::string()>& text) {
  if (now_() < due_) return;
  due_ = now_() + 100ms;
  drawn_ = true;
  write_(std::string(kEraseLine) + text());
}

void ProgressLine::clear() {
  if (std::exchange(drawn_, false)) write_(kEraseLine);
}

}  // namespace backstay
