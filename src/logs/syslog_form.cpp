#include "logs/syslog_form.h"

#include "base/bytes.h"

namespace backstay {
namespace {

constexpr std::size_t kClockBytes = 8;     // "HH:MM:SS"
constexpr std::size_t kFractionBytes = 7;  // ".ffffff"

constexpr Duration kNoTime(-1);

// "HH:MM:SS" and ".ffffff", or kNoTime. Each digit leaves its value, and each mark that matches leaves 0.
inline Duration time_of_day(const char* text, bool with_fraction) {
  const auto clock = load_eight(text) ^ load_eight("00:00:00");
  const auto fraction = with_fraction ? load_eight(text + kClockBytes - 1) ^ load_eight("0.000000") : 0;
  const auto pair_at = [&](int byte) {
    return static_cast<int>(((clock * 10 + (clock >> 8)) >> (8 * byte)) & 0xFF);
  };
  if (!bytes_within(clock, 0x0905000905000902) || !bytes_within(fraction, 0x0909090909090009) ||
      pair_at(0) > 23)
    return kNoTime;
  return std::chrono::seconds(pair_at(0) * 3600 + pair_at(3) * 60 + pair_at(6)) +
         Duration(eight_digits(fraction >> 16 << 16));
}

}  // namespace

void SyslogForm::learn(std::string_view line, const Header& header) {
  start_.clear();
  if (header.host.empty() || header.stamp.clock == Clock::kNone || line.starts_with('<')) return;
  const auto start = line.substr(0, header.host.data() + header.host.size() + 1 - line.data());
  const auto colon = start.find(':');
  const auto before_host = start.size() - header.host.size() - 2;
  if (colon < 3 || colon == std::string_view::npos || colon + 6 > before_host || start[before_host] != ' ' ||
      !start.ends_with(' ') || contains(start.substr(0, before_host), "M ") ||
      start[before_host - 1] == 'M' || start.starts_with("1 ")) {
    return;
  }
  time_at_ = colon - 2;
  const bool with_fraction = start[time_at_ + kClockBytes] == '.';
  time_end_ = time_at_ + kClockBytes + (with_fraction ? kFractionBytes : 0);
  const auto time = time_end_ <= before_host ? time_of_day(start.data() + time_at_, with_fraction) : kNoTime;
  if (time == kNoTime || is_digit(start[time_end_]) || start[time_end_] == ',') return;
  midnight_ = {header.stamp.time - time, header.stamp.clock};
  host_size_ = header.host.size();
  start_ = start;
}

bool SyslogForm::parse(std::string_view line, Header& header) const {
  const std::size_t size = start_.size();
  const auto same = [&](std::size_t from, std::size_t to) {
    return same_text({line.data() + from, to - from}, {start_.data() + from, to - from});
  };
  if (size == 0 || line.size() < size || !same(0, time_at_) || !same(time_end_, size)) return false;
  const auto time = time_of_day(line.data() + time_at_, time_end_ - time_at_ > kClockBytes);
  if (time == kNoTime) return false;
  header.stamp = {midnight_.time + time, midnight_.clock};
  header.host = line.substr(size - 1 - host_size_, host_size_);
  parse_after_host(line.substr(size), header);
  return true;
}

}  // namespace backstay
