#include "records/fault_history.h"

#include "base/text.h"
#include "support/support.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view kTenOClock = "2026-03-04T10:00:00Z";

FaultHistory parsed(std::string_view text) {
  const auto history = parse_fault_history(text, "f.csv");
  EXPECT_TRUE(history) << history.error().message;
  return history.value_or(FaultHistory());
}

std::string refusal(std::string_view text) {
  const auto history = parse_fault_history(text, "f.csv");
  return history ? "it was read" : history.error().message;
}

// "n1 2026-03-04T10:00:00Z 2h gpu"
std::vector<std::string> fault_lines(const FaultHistory& history) {
  std::vector<std::string> lines;
  lines.reserve(history.faults.size());
  for (const auto& fault : history.faults) {
    const auto length = fault.end ? format_duration(*fault.end - fault.start) : "open";
    lines.emplace_back(
        trim(join({history.names.at(fault.node), format_time(fault.start), length, fault.kind}, " ")));
  }
  return lines;
}

TEST(FaultTable, ReadsUnsortedRowsAndHostListsAndLeavesOutInjectedFaults) {
  const auto history = read_fault_history("tests/fuzz/seeds/fault-history/dates.csv").value();
  EXPECT_THAT(
      fault_lines(history),
      ElementsAre("n01 2026-03-03T10:00:00Z 2h 30m gpu.off_bus", "n01 2026-03-03T13:00:00Z 24h gpu.off_bus",
                  "n02 2026-03-05T00:15:00Z 4d 7h switch", "n03 2026-03-05T00:15:00Z 4d 7h switch",
                  "n04 2026-03-05T00:15:00Z 4d 7h switch", "n09 2026-04-14T07:00:00Z open memory"));
  EXPECT_EQ(history.names.size(), 5);
  EXPECT_EQ(format_time(history.start), "2026-03-01T00:00:00Z");
  EXPECT_EQ(history.end - history.start, 61 * 24h);
  EXPECT_FALSE(history.nodes);
  EXPECT_THAT(history.warnings, IsEmpty());
}

TEST(FaultTable, ReadsEachSpellingOfATime) {
  for (const auto* time : {"2026-03-04T10:00:00Z",
                           "2026-03-04t10:00:00z",
                           "2026-03-04T11:00:00+01:00",
                           "2026-03-04 05:00:00 -0500",
                           "2026-03-04 10:00:00 +0000 UTC",
                           "2026-03-04 10:00",
                           "2026/3/4 10:00 UTC",
                           "04.03.2026 10:00",
                           "4.3.26 10:00:00,000",
                           "3/4/2026 10:00 AM",
                           "3/4/26, 10:00\u202FAM",
                           "04-Mar-26 10:00",
                           "March 4, 2026 10:00",
                           "Wed, 04 Mar 2026 10:00:00 GMT",
                           "Wed Mar  4 10:00:00 UTC 2026",
                           "20260304100000",
                           "1772618400",
                           "1772618400000",
                           "1.7726184e9",
                           "46085,4166666667"}) {
    const auto history = parsed(fmt::format("host\tstart\nn1\t{}\nn2\t2026-04-01\n", time));
    EXPECT_EQ(format_time(history.start), kTenOClock) << time;
    EXPECT_FALSE(history.has_ends);
  }
}

TEST(FaultTable, ReadsEachSpellingOfTheHeadings) {
  for (const auto* headings : {"host,start,end,kind", "Node Name,Start Time (UTC),End Time (UTC),Root Cause",
                               "hostname,failed_at,repaired_at,reason", "NodeName,TimeStart,TimeEnd,Reason",
                               "server,timestamp,resolved,fault_type", "node_id,fault_start,fault_end,Fault",
                               "machine,down,up,category", "host,failed_at,back_in_service,kind",
                               "HOST,STARTTIME,Repair time,TYPE"}) {
    EXPECT_THAT(fault_lines(parsed(
                    fmt::format("{}\nN1.example.org,{},2026-03-04 12:00,Xid 79\n", headings, kTenOClock))),
                ElementsAre("n1 2026-03-04T10:00:00Z 2h Xid 79"))
        << headings;
  }
}

TEST(FaultTable, ReadsEachSpellingOfADuration) {
  for (const auto* column :
       {"duration\t25.5h", "duration\t1d 1h30m", "Downtime\t25,5 hours", "duration_s\t91800",
        "Repair time (h)\t25,5", "outageMinutes\t1530", "hours\t25.5", "duration\t25:30",
        "Elapsed\t1-01:30:00", "duration\t1 days 01:30:00", "duration\t1 day, 1:30:00"}) {
    const auto cells = split(column, '\t');
    const auto history = parsed(fmt::format("host\tstart\t{}\nn1\t{}\t{}\n", cells[0], kTenOClock, cells[1]));
    EXPECT_EQ(history.end - history.start, 25h + 30min) << column;
  }
}

TEST(FaultTable, JoinsADateAndATimeOfDay) {
  EXPECT_THAT(fault_lines(read_fault_history("tests/fuzz/seeds/fault-history/durations.csv").value()),
              ElementsAre("n01 2026-03-13T10:00:00Z 2h 30m GPU", "n02 2026-03-14T13:15:00Z 2d 3h Cable",
                          "n01 2026-04-01T23:59:59Z 26h 30m GPU"));
}

TEST(FaultTable, CountsDayNumbersFromZeroOrInTheUnitOfTheHeading) {
  const auto days = parsed("host;start;end\nn1;3,5;4\nn2;10;ongoing\n");
  EXPECT_THAT(fault_lines(days), ElementsAre("n1 1970-01-04T12:00:00Z 12h", "n2 1970-01-11T00:00:00Z open"));
  EXPECT_EQ(days.end - days.start, 240h);
  EXPECT_EQ(parsed("host,failure_day,repair_day\nn1,3,4\n").end, Time(4 * 24h));
  EXPECT_EQ(parsed("host,failure_day,repair_days\nn1,3,4\n").end, Time(7 * 24h));
  EXPECT_THAT(fault_lines(parsed("host,start_hours,end\nn1,36,38\n")),
              ElementsAre("n1 1970-01-02T12:00:00Z 2h"));
}

TEST(FaultTable, OneDateSettlesTheOrderOfDayAndMonthForAll) {
  const auto history = parsed("host,start\nn1,04/03/2026 10:00\nn2,25/03/2026 10:00\n");
  EXPECT_EQ(format_time(history.start), kTenOClock);
  EXPECT_THAT(parsed("host,start\nn1,04/03/2026\nn2,05/03/2026\n").warnings,
              Contains(HasSubstr("day from month")));
  EXPECT_THAT(refusal("host,start\nn1,25/03/2026\nn2,03/25/2026\n"), HasSubstr("row 3"));
}

TEST(FaultTable, PairsTheRowsOfATableOfEvents) {
  const auto history = parsed("node,time,event\na,5,up\nb,4,up\nb,4,down\na,2,down\nc,1,up\n");
  EXPECT_THAT(fault_lines(history), ElementsAre("a 1970-01-03T00:00:00Z 3d", "b 1970-01-05T00:00:00Z 0s"));
  EXPECT_THAT(history.warnings, Contains("f.csv: left out 1 end with no start"));
}

TEST(FaultTable, ARepeatedDownIsNoNewFault) {
  for (const auto& [down, up] :
       {std::pair{"down", "up"}, {"fault_start", "fault_end"}, {"failed", "repaired"}}) {
    const auto history =
        parsed(fmt::format("node,time,state\na,1,{0}\na,2,{0}\na,3,{1}\na,7,{0}\na,8,{1}\n", down, up));
    EXPECT_THAT(fault_lines(history), ElementsAre("a 1970-01-02T00:00:00Z 2d", "a 1970-01-08T00:00:00Z 24h"))
        << down;
    EXPECT_THAT(history.warnings, Contains(HasSubstr("1 start on a node that was already down")));
  }
  EXPECT_EQ(parsed("node,time,state\na,1,down\na,2,down\na,3,up\na,4,up\na,5,up\n").faults.size(), 1);
}

TEST(FaultTable, KeepsAFaultOnANodeThatIsDownIfItHasItsOwnEnd) {
  for (const auto* rows :
       {"a,1,start,\na,2,start,\na,3,end,\na,4,end,\nb,5,end,\n", "a,1,down,\na,2,down,\na,3,up,\na,4,up,\n",
        "a,1,down,gpu\na,2,down,fan\na,3,up,fan\na,4,up,gpu\n", "a,1,down,\na,2,up,\na,2,down,\na,4,up,\n"})
    EXPECT_EQ(parsed(std::string("node,time,event,reason\n") + rows).faults.size(), 2) << rows;
}

TEST(FaultTable, AnEndMayGiveAnotherReasonThanItsStart) {
  EXPECT_THAT(
      fault_lines(parsed("host,time,event,reason\na,1,down,xid 79\na,2,down,waits\na,3,up,gpu swapped\n")),
      ElementsAre("a 1970-01-02T00:00:00Z 2d xid 79"));
}

TEST(FaultTable, AStatusOfEachFaultIsNoEvent) {
  for (const auto* rows : {"a,1,repaired\nb,2,repaired\na,3,failed\nc,4,open\n",
                           "a,1,failed\na,2,repaired\nb,3,failed\nc,4,failed\n"}) {
    const auto history = parsed(std::string("host,date,status\n") + rows);
    EXPECT_EQ(history.faults.size(), 4) << rows;
    EXPECT_FALSE(history.has_ends);
  }
  EXPECT_THAT(refusal("host,date,state\na,1,down\na,2,up\na,3,odd\n"),
              HasSubstr("row 4: expected the start or the end"));
}

TEST(FaultTable, TimesOfDayShareTheDateOfTheirRow) {
  for (const auto* headings :
       {"date,host,start,end", "Date,Node,Down,Up", "Start date,host,Start time,End time"}) {
    EXPECT_THAT(
        fault_lines(parsed(fmt::format(
            "{}\n2026-03-04,a,10:00,12:30\n2026-03-05,b,23:00,01:00\n2026-03-07,c,08:00,\n", headings))),
        ElementsAre("a 2026-03-04T10:00:00Z 2h 30m", "b 2026-03-05T23:00:00Z 2h",
                    "c 2026-03-07T08:00:00Z open"))
        << headings;
  }
  EXPECT_THAT(fault_lines(parsed("date,host,start,end\n46085,a,10:00,12:00\n")),
              ElementsAre("a 2026-03-04T10:00:00Z 2h"));
  EXPECT_THAT(refusal("host,start,end\na,2026-03-04 10:00,12:30\n"), HasSubstr("give them their dates"));
}

TEST(FaultTable, AHeadingMayNameAZoneOrHaveAnAside) {
  for (const auto* table : {"Start time (CET),End time (CET)\na,2026-03-04 11:00,2026-03-04T12:00:00Z",
                            "start_pst,end_pst\na,2026-03-04 02:00,2026-03-04 04:00",
                            "Start [yyyy-mm-dd],End (if known)\na,2026-03-04 10:00,2026-03-04 12:00",
                            "Time (start),Time (end)\na,2026-03-04 10:00,2026-03-04 12:00"})
    EXPECT_THAT(fault_lines(parsed(fmt::format("host,{}\n", table))),
                ElementsAre("a 2026-03-04T10:00:00Z 2h"))
        << table;
}

TEST(FaultTable, AColumnSettlesItsDecimalMark) {
  const auto table = [](std::string_view first, std::string_view second) {
    return fmt::format("host;start;downtime (min)\na;1;{}\nb;2;{}\n", first, second);
  };
  for (const auto& [day, other] : {std::pair{"1,440", "720.5"},
                                   {"1.440", "720,5"},
                                   {"1 440", "7"},
                                   {"1,440 min", "0.5h"},
                                   {"1,440.0", "7"}})
    EXPECT_EQ(fault_lines(parsed(table(day, other))).at(0), "a 1970-01-02T00:00:00Z 24h") << day;
  EXPECT_THAT(refusal(table("720", "1,440")), HasSubstr("row 3: downtime (min): the comma in"));
}

TEST(FaultTable, LateRepairsDoNotStretchTheWatchedTime) {
  std::string table = "host,start,end\n";
  for (int day = 1; day <= 25; ++day) table += fmt::format("n{0},{0},{1}\n", day, day + 1);
  EXPECT_EQ(parsed(table).end, Time(26 * 24h));
  const auto late = parsed(table + "m,3,40\n");
  EXPECT_EQ(late.end, Time(25 * 24h));
  EXPECT_THAT(late.warnings, Contains(HasSubstr("repairs go on for 15d")));
  EXPECT_EQ(parsed(table + "m,3,40\n(watched),0,50\n").end, Time(50 * 24h));
}

TEST(FaultTable, WarnsOfWhatWouldSkewARate) {
  const auto few = parsed("host,start\nn1,2026-03-04\nn1,2026-03-04\nn2,2026-03-04\nn3,2026-03-09\n");
  EXPECT_EQ(few.faults.size(), 3);
  EXPECT_THAT(few.warnings,
              ElementsAre(HasSubstr("1 exact duplicate"), HasSubstr("how long the fleet was watched"),
                          HasSubstr("no times of day")));
  std::string many = "host,start\n";
  for (int day = 1; day <= 25; ++day) many += fmt::format("n1,2026-03-{:02} 10:00\n", day);
  EXPECT_THAT(parsed(many).warnings, IsEmpty());
  EXPECT_THAT(parsed(many + "n1,2016-03-26 10:00\n").warnings, ElementsAre(HasSubstr("is a date mistyped?")));
}

TEST(FaultTable, AWatchedTimeWithNoFaultIsAHistory) {
  const auto history = parsed("host,start,end\n(watched),2026-01-01,2026-01-31\n");
  EXPECT_THAT(history.faults, IsEmpty());
  EXPECT_EQ(history.end - history.start, 30 * 24h);
}

TEST(FaultTable, NamesTheRowAndTheCause) {
  const std::string top = "host,start,end\nn1,2026-03-01,2026-03-02\n";
  EXPECT_EQ(refusal(top + "n2,2026-03-04,2026-03-03\n"),
            "f.csv: row 3: it ends (2026-03-03) before it starts (2026-03-04)");
  EXPECT_THAT(refusal(top + "n2,2026-02-30,\n"), HasSubstr("row 3: start: expected a time"));
  EXPECT_THAT(refusal(top + "n2,2026-03-04,soon\n"), HasSubstr("row 3: end: expected a time"));
  EXPECT_THAT(refusal(top + ",2026-03-04,\n"), HasSubstr("row 3: it names no host"));
  EXPECT_THAT(refusal(top + "n[4-,2026-03-04,\n"), HasSubstr("row 3: expected a host"));
  EXPECT_THAT(refusal(top + "n2,7,\n"), HasSubstr("row 3 (1970-01-08T00:00:00Z) and row 2"));
  EXPECT_THAT(refusal(top + "(watched),2026-04-01,2026-05-01\n"), HasSubstr("row 2: it starts outside"));
  EXPECT_THAT(refusal("host,start,duration\nn1,2026-03-04,5\n"),
              HasSubstr("row 2: duration: \"5\" has no unit"));
  EXPECT_THAT(refusal("host,start,duration\nn1,2026-03-04,-5h\n"), HasSubstr("is negative"));
  EXPECT_THAT(refusal("host,start,injected\nn1,2026-03-04,maybe\n"), HasSubstr("row 2: expected yes or no"));
  EXPECT_THAT(refusal("host,start,injected\nn1,2026-03-04,yes\n"), HasSubstr("all its faults were injected"));
  EXPECT_THAT(refusal("host,start\nn1,2026-03-04\n"), HasSubstr("covers no time"));
  EXPECT_THAT(refusal("host,rack\nn1,r1\n"),
              HasSubstr("no column of times, headed such as \"start\", among: host, rack"));
  EXPECT_THAT(read_fault_history("no-such.csv").error().message, HasSubstr("no-such.csv"));
}

std::string trace_event(std::string_view time, std::string_view kind, std::string_view type) {
  return fmt::format(
      R"({{"node_id":"a","event_time":{},"event_type":"fault_{}","fault_type":{{"Level":"L","Class":"{}"}}}})",
      time, kind, type);
}

TEST(FaultTrace, GivesAnEndToTheOldestFaultOfItsTypeInAnyFormOfJson) {
  const std::vector<std::string> events{trace_event("1", "start", "GPU"), trace_event("2", "start", "Fan"),
                                        trace_event("3", "start", "Fan"), trace_event("4", "end", "Fan"),
                                        trace_event("9", "end", "GPU")};
  for (const auto& text :
       {"[" + join(events, ",") + "]", "[" + join(events, ",") + ",]", join(events, "\n")}) {
    const auto history = parsed(text);
    EXPECT_THAT(fault_lines(history),
                ElementsAre("a 1970-01-02T00:00:00Z 8d L: GPU", "a 1970-01-03T00:00:00Z 2d L: Fan",
                            "a 1970-01-04T00:00:00Z open L: Fan"));
    EXPECT_EQ(history.end - history.start, 9 * 24h);
  }
  EXPECT_THAT(refusal("[" + events[0] + "," + trace_event("-1", "end", "GPU") + "]"),
              HasSubstr("f.csv: event 2: "));
}

}  // namespace
}  // namespace backstay
