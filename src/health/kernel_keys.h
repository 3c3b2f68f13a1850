#pragma once

#include <string_view>

// The names in readings of the kernel log. The time of each reading is the log's present: for a capture, that
// of its last line. Ages are measured from it.
namespace backstay::health::kernel {

using Key = std::string_view;

// The log itself, and how far it has been read. The id is its path.
inline constexpr Key kLogKind = "kernel_log";
inline constexpr Key kState = "state";  // one of these:
inline constexpr Key kRead = "read";
inline constexpr Key kBehind = "behind";          // some of it is still to be read
inline constexpr Key kClosed = "closed";          // this user or container is not meant to read it
inline constexpr Key kUnreadable = "unreadable";  // it should have been readable
inline constexpr Key kMessage = "message";        // why, for the last two
inline constexpr Key kLines = "lines";
inline constexpr Key kLost = "lost";           // records that the kernel overwrote before they were read
inline constexpr Key kLastLost = "last_lost";  // a time
inline constexpr Key kUndated = "undated";     // flag: a capture whose times count from its boot
// For resuming.
inline constexpr Key kBootId = "boot_id";
inline constexpr Key kOffset = "offset";  // in bytes; for /dev/kmsg, the next sequence number
inline constexpr Key kLine = "line";
inline constexpr Key kInode = "inode";
inline constexpr Key kMarkBytes = "mark_bytes";  // of the text before the offset
inline constexpr Key kMarkHash = "mark_hash";
inline constexpr Key kShift = "shift_us";        // from the log's clock to ours
inline constexpr Key kReadUntil = "read_until";  // times
inline constexpr Key kRebootingUntil = "rebooting_until";
inline constexpr Key kStartingUntil = "starting_until";
inline constexpr Key kStoppingUntil = "stopping_until";

// All lines of one glyph, component and code in this boot.
inline constexpr Key kEventKind = "kernel_event";
inline constexpr Key kGlyph = "glyph";
inline constexpr Key kComponent = "component";
inline constexpr Key kCode = "code";      // "Xid 79"
inline constexpr Key kCount = "count";    // 0 if there were only follow-up lines
inline constexpr Key kFirst = "first";    // a time
inline constexpr Key kLast = "last";      // a time
inline constexpr Key kRecent = "recent";  // the last day's counts by the hour: "TIME:COUNT TIME:COUNT"
inline constexpr Key kQuote = "quote";    // the first message
inline constexpr Key kPlace = "place";    // of that: "kern.log:12"
inline constexpr Key kMeaning = "meaning";
inline constexpr Key kIsMarked = "injected";  // flag: the lines say so themselves, and are counted apart
// Of the glyph, so that a recording replays without the user's rules.
inline constexpr Key kCategory = "category";
inline constexpr Key kSubject = "subject";
inline constexpr Key kRole = "role";
inline constexpr Key kSeverity = "severity";
inline constexpr Key kHardware = "hardware";  // flag
inline constexpr Key kLimit = "limit";
inline constexpr Key kAction = "action";

// The same for the faults of the last boot before this one that had any. They do not count.
inline constexpr Key kEarlierKind = "earlier_kernel_event";

// One time that a link was down, other than at a boot or a shutdown. The id is "LINK NUMBER". Of each link
// the newest and the longest are kept, oldest first.
inline constexpr Key kOutageKind = "link_outage";
inline constexpr Key kLink = "link";         // as the line names it: "ib6", "ens1np0" or "mlx5_2/1"
inline constexpr Key kPci = "pci";           // with its function, "0000:4b:00.1", if the line gives it
inline constexpr Key kStart = "start";       // a time. It has kPlace too
inline constexpr Key kLength = "length_us";  // absent while it lasts
inline constexpr Key kDowns = "downs";       // lines that said "down" before one said "up": each is a flap
inline constexpr Key kStamp = "stamp";       // the start by the log's own clock

}  // namespace backstay::health::kernel
