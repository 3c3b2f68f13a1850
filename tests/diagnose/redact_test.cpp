#include <filesystem>

#include "base/shape.h"
#include "base/text.h"
#include "demo/fleet.h"
#include "formats/table.h"
#include "formats/zstd_frames.h"
#include "redact/key_store.h"
#include "support/archives.h"
#include "support/logs.h"

namespace backstay {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const std::string kFleet = "tests/data/fleet-example";
constexpr std::string_view kXid =
    "[  812.000000] NVRM: Xid (PCI:0000:9b:00): 79, GPU has fallen off the bus.\n";

// Names and contents.
std::string everything_in(const std::string& folder) {
  std::string all;
  const FileList files = list_files(folder).value();
  for (const auto& path : files.paths) all += path.substr(folder.size()) + '\n' + read_file(path).value();
  return all;
}

// What does not depend on the order of names.
Names verdicts(const std::string& text) {
  const Json diagnosis = parse_json(lower(text)).value();
  Names all{diagnosis["hosts"].text, diagnosis["events"].text};
  for (const Json& incident : diagnosis["incidents"].items) {
    std::string verdict = first_cause(incident);
    for (const char* key : {"category", "hardware", "confidence", "start", "host", "rank"})
      verdict += ' ' + incident[key].text;
    for (const char* key : {"affected", "survivors", "silent", "witnesses"}) {
      Names names = texts(incident[key]);
      std::ranges::sort(names);
      verdict += " | " + join(names, ",");
    }
    all.push_back(verdict);
  }
  std::ranges::sort(all);
  return all;
}

class Sharing : public testing::Test {
 protected:
  Outcome with_key(Names words) {
    words.insert(words.end(), {"--redact-key", key});
    Outcome outcome = backstay(words);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome;
  }

  std::string fresh(std::string_view ending = "") {
    return scratch.path(fmt::format("out/{}{}", made++, ending));
  }

  std::string copy_of(const std::string& path, std::string_view ending = "") {
    std::string out = fresh(ending);
    with_key({"redact", path, "-o", out});
    return out;
  }

  Names restored(const std::string& json) {
    return verdicts(restore(json, KeyStore::open({key})->load().value_or(Originals())));
  }

  // By each of the three ways. Returns all that they would send out.
  std::string expect_same_diagnosis(const std::string& logs) {
    SCOPED_TRACE(logs);
    const Names expected = verdicts(backstay({"diagnose", logs, "--json"}).out);
    const std::string report = with_key({"diagnose", logs, "--json", "--redact"}).out;
    EXPECT_EQ(restored(report), expected);
    const std::string copy = copy_of(logs);
    EXPECT_EQ(restored(backstay({"diagnose", copy, "--json"}).out), expected);
    const std::string digest = fresh();
    with_key({"digest", logs, "--redact", "-o", digest});
    const std::string merged = backstay({"diagnose", digest, "--json"}).out;
    EXPECT_EQ(restored(merged), expected);
    return report + merged + everything_in(copy);
  }

  Scratch scratch;
  const std::string key = scratch.write("key", "a key for the tests alone");
  int made = 0;
};

TEST_F(Sharing, EachCaseKeepsItsDiagnosisAndLosesItsHosts) {
  for (const auto& entry : std::filesystem::directory_iterator("tests/data/cases")) {
    const std::string logs = entry.path() / "logs";
    const std::string sent = expect_same_diagnosis(logs);
    for (const char* bird :
         {"avocet", "dunlin", "godwit", "heron", "kestrel", "osprey", "plover", "sanderling", "whimbrel"})
      EXPECT_FALSE(contains(sent, bird)) << logs << " leaks " << bird;
  }
}

TEST_F(Sharing, FailedJobsKeepTheirDiagnosis) {
  for (const auto& entry : std::filesystem::directory_iterator("tests/data/more-cases")) {
    // A sample, since each takes seven commands. Wrapped lines and addresses are where it is hardest.
    const std::string name = entry.path().filename();
    const bool is_tried = hash_text(name) % 6 == 0 || contains(name, "wrapped") || contains(name, "peer");
    if (entry.is_directory() && is_tried) expect_same_diagnosis(entry.path() / "logs");
  }
}

TEST_F(Sharing, EachDemoKeepsItsDiagnosis) {
  for (const auto& scenario : demo_scenarios()) {
    const std::string fleet = scratch.path(scenario.name);
    ASSERT_EQ(backstay({"demo", "--scenario", std::string(scenario.name), "--nodes", "64", "--lines", "10",
                        "--out", fleet, "--write-only"})
                  .status,
              0);
    const std::string sent = expect_same_diagnosis(fleet + "/logs");
    for (const auto& host : std::filesystem::directory_iterator(fleet + "/logs"))
      EXPECT_FALSE(contains(sent, host.path().filename().string())) << host;
  }
}

TEST_F(Sharing, FlightRecorderDumpsKeepTheirDiagnosis) {
  for (const char* name : {"lagging", "lagging-json", "mismatch"})
    expect_same_diagnosis(fmt::format("tests/data/flight-recorder/{}", name));
}

TEST_F(Sharing, RealCapturesKeepTheirDiagnosis) {
  SKIP_WITHOUT_CORPUS();
  for (const char* name : {"logs/kernel", "logs/ipmi-sel", "cluster/torchrun-gloo"})
    expect_same_diagnosis(corpus(name));
}

TEST_F(Sharing, AFleetKeepsItsCommonCauseAndLeaksNothing) {
  const Names asked{"diagnose", kFleet + "/logs", "--inventory", kFleet + "/inventory.csv", "--json"};
  const Names expected = verdicts(backstay(asked).out);
  Names words = asked;
  words.insert(words.end(), {"--redact", "--html", scratch.path("report.html")});
  const std::string report = with_key(words).out;
  EXPECT_EQ(restored(report), expected);
  const std::string copy = copy_of(kFleet);
  EXPECT_EQ(
      restored(backstay({"diagnose", copy + "/logs", "--inventory", copy + "/inventory.csv", "--json"}).out),
      expected);

  const std::string sent = report + read_file(scratch.path("report.html")).value() + everything_in(copy);
  for (const char* secret : {"gpu-r0", "192.0.2.", " ops "}) EXPECT_FALSE(contains(sent, secret)) << secret;
  const Table inventory = read_table(kFleet + "/inventory.csv").value();
  for (const auto& row : inventory.rows) EXPECT_FALSE(contains(sent, row.back())) << row.back();
}

TEST_F(Sharing, AnInventoryKeepsItsColumnsAndVersions) {
  const auto table = scratch.write(
      "in/fleet.csv", "node,bmc_firmware,bmc_ip,Service Tag\nwren[1-2],12.1.2.3,12.1.2.4,7XK4Q53\n");
  const auto row = read_table(copy_of(table, ".csv")).value().rows.at(0);
  EXPECT_THAT(row, ElementsAre(testing::MatchesRegex("host-[a-z0-9]+,host-[a-z0-9]+"), "12.1.2.3",
                               Not("12.1.2.4"), Not("7XK4Q53")));
}

TEST_F(Sharing, AnInventoryLosesItsPasswords) {
  const auto table = scratch.write("in/fleet.csv",
                                   "Our fleet,,\r\nsize,bmc_password,rack\r\n19\",hunter2,a\r\n"
                                   "21,\"hun,\"\"ter\",b\r\n23,hunter2\r\n25,\"hun\nter\",c\r\n");
  const std::string out = fresh(".csv");
  EXPECT_THAT(with_key({"redact", table, "-o", out}).err, HasSubstr("like a secret: bmc_password"));
  EXPECT_EQ(read_file(out).value(),
            "Our fleet,,\r\nsize,bmc_password,rack\r\n19\",,a\r\n21,,b\r\n23,\r\n25,\"\n\",c\r\n");
  for (const char* text : {"Invalid token, retrying\nstep 1, done\n", "size,rack\n19,secret\n21,open\n"}) {
    const auto other = scratch.write(contains(text, "rack") ? "racks.csv" : "syslog", text);
    EXPECT_EQ(read_file(copy_of(other, ".txt")).value(), text);
  }
}

TEST_F(Sharing, AReportNamesNoPasswordAsACause) {
  TestFleet fleet(32, 1);
  std::string inventory = "host,bmc_password\nn31,swordfish\n";
  for (int i = 0; i < 32; ++i) inventory += fmt::format("n{},{}\n", i, i < 16 ? "hunter2" : "calvin");
  for (int i = 0; i < 16; ++i) fleet.crash(i);
  Names words{"diagnose", fleet.write(), "--inventory", scratch.write("own.csv", inventory), "--json"};
  const auto has_none = testing::AllOf(HasSubstr("like a secret: bmc_password"), Not(HasSubstr("hunter2")),
                                       Not(HasSubstr("swordfish")));
  EXPECT_THAT(backstay(words).out, has_none);
  words.emplace_back("--redact");
  EXPECT_THAT(with_key(words).out, has_none);
}

TEST_F(Sharing, NestedArchivesAreOpenedAndBinariesLeftOut) {
  const auto inner =
      packed({{"wren1/dmesg", std::string(kXid)}, {"wren1/core", std::string(99, '\1') + "wren1"}},
             ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE);
  const auto outer =
      scratch.write("in.tgz", packed({{"all.zip", inner}}, ARCHIVE_FORMAT_TAR_USTAR, ARCHIVE_FILTER_GZIP));
  const std::string out = fresh(".tar");
  EXPECT_THAT(with_key({"redact", outer, "-o", out}).err, HasSubstr("wren1/core: left out: binary"));
  EXPECT_THAT(read_file(out).value(), Not(HasSubstr("wren")));
  EXPECT_EQ(restored(backstay({"diagnose", out, "--json"}).out),
            verdicts(backstay({"diagnose", outer, "--json"}).out));
}

TEST_F(Sharing, MembersStayInsideTheOutput) {
  const Members members{
      {"../../up", "a\n"}, {scratch.path("absolute"), "b\n"}, {"x", "c\n"}, {"x", "d\n"}, {"x/y", "e\n"}};
  const std::string out =
      copy_of(scratch.write("in.tar", packed(members, ARCHIVE_FORMAT_TAR_USTAR, ARCHIVE_FILTER_NONE)));
  EXPECT_EQ(list_files(out)->paths.size(), members.size());
  EXPECT_FALSE(std::filesystem::exists(scratch.path("up")));
  EXPECT_FALSE(std::filesystem::exists(scratch.path("absolute")));
}

TEST_F(Sharing, AHostsOwnFolderStillNamesIt) {
  scratch.write("wren1/var/log/dmesg", kXid);
  EXPECT_THAT(expect_same_diagnosis(scratch.path("wren1/var/log")), Not(HasSubstr("wren")));
}

TEST_F(Sharing, AFileKeepsItsRankAndItsJob) {
  for (const char* name : {"in/wren1_rank3.log", "in/lm-77123.out"})
    scratch.write(name, "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 9.27 GiB.\n");
  EXPECT_THAT(expect_same_diagnosis(scratch.path("in")),
              testing::AllOf(HasSubstr("_rank3.log"), HasSubstr("77123.out"), Not(HasSubstr("wren"))));
}

TEST_F(Sharing, ADigestHoldsNoHalfOfAName) {
  const std::string long_line = "[rank0]: " + std::string(179, 'x') + " wrenhouse-node42 is up\n";
  scratch.write("in/slurm-7.out", long_line + "wrenhouse-node42:1:1 [0] NCCL INFO Bootstrap\n");
  const std::string digest = fresh();
  with_key({"digest", scratch.path("in"), "--redact", "-o", digest});
  const std::string bytes = read_file(digest).value();
  constexpr std::size_t kHeaderBytes = 18;
  MemoryStream frame(std::string_view(bytes).substr(kHeaderBytes));
  FrameReader reader("", frame);
  std::string content;
  for (bool more = true; more;) more = reader.unpack(content).value();
  EXPECT_THAT(content, testing::AllOf(HasSubstr("[rank0]: xxx"), Not(HasSubstr("wren"))));
}

TEST_F(Sharing, AWarningHoldsNoHalfOfAName) {
  scratch.write("in/wrenhouse-node42/dmesg", kXid);
  scratch.write("in/wrenhouse-node42/sel", "ssh: " + std::string(185, 'x') + " wrenhouse-node42 is down\n");
  EXPECT_THAT(with_key({"diagnose", scratch.path("in"), "--redact", "--json"}).out,
              testing::AllOf(HasSubstr("ssh: xxx"), Not(HasSubstr("wren"))));
}

TEST_F(Sharing, TheKeyAndTheOriginalsNeverGoOut) {
  scratch.write("wren1.log", kXid);
  with_key({"diagnose", scratch.path("wren1.log"), "--redact"});
  const std::string sent = everything_in(copy_of(scratch.path()));
  EXPECT_THAT(sent, Not(HasSubstr("for the tests")));
  EXPECT_THAT(sent, Not(HasSubstr("originals")));
}

TEST_F(Sharing, AnAnswerIsMappedBack) {
  const std::string report = with_key({"diagnose", scratch.write("wren1.log", kXid), "--redact"}).out;
  EXPECT_THAT(report, Not(HasSubstr("wren1")));
  EXPECT_THAT(with_key({"redact", "--reverse", scratch.write("answer", report)}).out, HasSubstr("wren1"));
  std::string shouted = report;
  for (char& c : shouted) c = is_letter(c) ? static_cast<char>(c & ~0x20) : c;
  EXPECT_THAT(with_key({"redact", "--reverse", scratch.write("answer", shouted)}).out, HasSubstr("wren1"));
  const auto archive = copy_of(scratch.path("wren1.log"), ".tar.gz");
  EXPECT_THAT(backstay({"redact", "--reverse", archive, "--redact-key", key}).err, HasSubstr("takes text"));
}

TEST_F(Sharing, TheUsualKeyIsMadeOnceAndIsPrivate) {
  setenv("XDG_STATE_HOME", scratch.path("state").c_str(), 1);
  const Names words{"diagnose", scratch.write("wren1.log", kXid), "--redact"};
  const std::string first = backstay(words).out;
  EXPECT_EQ(backstay(words).out, first);
  unsetenv("XDG_STATE_HOME");
  EXPECT_THAT(first, HasSubstr("host-"));
  const FileList files = list_files(scratch.path("state")).value();
  EXPECT_EQ(files.paths.size(), 2U);
  for (const auto& path : files.paths)
    EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms(0600));
}

TEST_F(Sharing, BadRequestsAreRefused) {
  const auto log = scratch.write("logs/wren1.log", kXid);
  const auto error = [&](const std::string& out, const std::string& key_file) {
    return backstay({"redact", log, "-o", out, "--redact-key", key_file}).err;
  };
  EXPECT_THAT(error(scratch.path("logs"), key), HasSubstr("is there already"));
  EXPECT_THAT(error(scratch.write("old.tar.gz", "precious"), key), HasSubstr("is there already"));
  EXPECT_THAT(error(log, key), HasSubstr("cannot be the output"));
  EXPECT_THAT(error(fresh(".zip"), key), HasSubstr(".tar.gz"));
  EXPECT_THAT(error(fresh(), scratch.write("short", "1234")), HasSubstr("at least 16 bytes"));
  EXPECT_THAT(backstay({"diagnose", log, "--redact-key", key}).err, HasSubstr("needs --redact"));
}

}  // namespace
}  // namespace backstay
