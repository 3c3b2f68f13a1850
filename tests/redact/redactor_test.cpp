#include "redact/redactor.h"

#include <set>

#include "base/hosts.h"
#include "base/text.h"
#include "redact/rewrite.h"
#include "support/logs.h"

namespace backstay {
namespace {

using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;

constexpr const char* kKey = "a key for the tests alone";

std::string redacted(std::string_view text, const Names& hosts = {}, const char* key = kKey) {
  Redactor redactor(key);
  for (const auto& host : hosts) redactor.learn({Mention::Kind::kHost, host});
  for (const auto line : split(text, '\n')) redactor.learn_text(line);
  Names lines;
  for (const auto line : split(text, '\n')) lines.push_back(redactor.text(line));
  return join(lines, "\n");
}

TEST(Redactor, FindsWhatEachKindOfLineGivesAway) {
  const std::pair<const char*, const char*> lines[] = {
      {"wren-7:381:382 [1] NCCL INFO Using network IB", "wren"},
      {"NCCL WARN NET/IB : Got completion from peer wren-7<47114> with error 12", "wren"},
      {"srun: error: wren[01-03,07]: tasks 0-3: Killed", "wren"},
      {"slurmstepd: error: *** JOB 12 ON wren CANCELLED AT 2026-03-03T10:00:00 ***", "wren"},
      {"  host      : wren.hpc.acme.net", "wren acme hpc"},
      {"NodeList=wren[1-2],finch3 UserId=mbeki(1004) GroupId=vision(88)", "wren finch mbeki vision"},
      {"[pod/llama-worker-3/main] step 4", "llama"},
      {"connect to wren7.acme.com failed; mail a.mbeki@acme.org", "wren acme mbeki"},
      {"ip-10-1-22-3 is not ready", "10-1-22"},
      {R"(Errors for 0x2c90300a1b2c3 "wren HCA-1")", "wren 0300a1b2"},
      {R"(Switch 65 "S-2c5eab0300b87b40" # "MF0;ibleaf-north:MQM9701/U1")", "0300b87b ibleaf"},
      {"Switch: 0x7cfe9003009ce5b0 ibspine:", "03009ce5 ibspine"},
      {"Port GUID: 0x58a2e10300a7820e, seen as 58a2:e103:00a7:820e", "a782 a7:82"},
      {"GID fe80::58a2:e103:a7:820e and 0000:0000:0000:0000:0000:ffff:0a01:0203", "e103 0a01"},
      {"from 192.0.2.7 port 22, [2001:db8:4::17]:80 and ::ffff:10.1.2.3", "192.0.2.7 db8 10.1.2.3"},
      {"link/ether 3c:ec:ef:12:34:56, 3C-EC-EF-12-34-57, 3cec.ef12.3458", "3c:ec 3C-EC 3cec"},
      {"NVRM: GPU at PCI:0000:2a:00: GPU-b46287cc-ed90-41df-f02c-ee737443e210", "b46287cc ee737443"},
      {"NVRM: GPU Board Serial Number: 1650124014249", "1650124014249"},
      {R"({"SerialNumber": "CN7475185K0123", "SKU": "7XK4Q53", "UserName": "mbeki"})",
       "7475185 7XK4Q53 mbeki"},
      {"<serial>1562849103700</serial> Service Tag = HXKQWZB", "1562849103700 HXKQWZB"},
      {R"(File "/home/mbeki/fit.py", line 3)", "mbeki"},
      {"sshd[1]: Accepted publickey for mbeki from 192.0.2.7 port 1 ssh2", "mbeki"},
      {"sudo:   mbeki : TTY=pts/0 ; PWD=/ ; USER=oyelaran ; COMMAND=/bin/ls", "mbeki oyelaran"},
      {"Accepted password for 2okafor from 192.0.2.7 port 1 ssh2", "okafor"},
      {R"(Accepted publickey for CORP\mbeki from 192.0.2.7 port 1 ssh2)", "mbeki"},
      {"error: maximum authentication attempts exceeded for mbeki from 192.0.2.7 port 1", "mbeki"},
      {"fatal: Access denied for user mbeki by PAM account configuration", "mbeki"},
      {"User mbeki from 192.0.2.7 not allowed because not listed in AllowUsers", "mbeki"},
      {"Priority=1 Account=bigproj AllocNode:Sid=headlogin:123", "bigproj headlogin"},
      {"opsadmin@wren: Permission denied (publickey).", "opsadmin wren"},
      {"ssh: connect to host bastion-west port 22: Connection timed out", "bastion"},
      {"bind as uid=kpatel,ou=people,dc=bigcorp,dc=com", "kpatel bigcorp"},
      {"CIFS: cannot mount //winfs.othercorp.net/share", "winfs othercorp"},
      {"in /home1/08123/cdavis/fit.py and /u/efox/fit.py", "cdavis efox"},
      {"cannot reach slurm controller ctlmain:6817", "ctlmain"},
      {"uid=1005(mbeki) gid=88(vision)", "mbeki vision"},
      {"cdc_ether 1-4:1.0 enx3cecef123456: renamed from eth0", "3cecef 123456"},
      {"hostname=wren9 lost wren10 and wren112", "wren"},
      {"CRON[4]: (mbeki) CMD (true)", "mbeki"},
      {"pam_unix(su:session): session opened for user mbeki(uid=7) by oyelaran(uid=8)", "mbeki oyelaran"},
      {"Reason=bad GPU [mbeki@2026-03-03T10:00:00]", "mbeki"},
  };
  for (const auto& [line, secrets] : lines) {
    for (const auto secret : split(secrets, ' ')) EXPECT_THAT(redacted(line), Not(HasSubstr(secret))) << line;
  }
}

TEST(Redactor, LeavesWhatADiagnosisNeeds) {
  for (const char* line : {
           "2026-03-03T10:00:00.123456+00:00 kernel: [ 12.5] pcieport 0000:b3:00.0: AER: Corrected error",
           "Driver Version : 570.133.20, VBIOS 96.00.74.00.01, BMC 7.00.00.171, iDRAC 6.10.30.20",
           R"("FirmwareVersion": "10.2.3.4", libcurand.so.10.3.2.106)",
           "mce: CPU 3: Machine Check: 0 Bank 1: 0xbe00000000800400 ADDR ffff888100000000 on node 0",
           "c10::Error in c10d::ProcessGroupNCCL, see https://pytorch.org/docs, model.encoder.net",
           "[PG ID 0 PG GUID 0(default_pg) Rank 2] sshd[812] rank[3] GPU0 gpu[0] at 26-03-03-10-00-00",
           "listening on 127.0.0.1, 0.0.0.0 and ::1, mask 255.255.255.0, to ff:ff:ff:ff:ff:ff",
           "CRON[4]: (root) CMD (true); Started user@1000.service; Serial Number : N/A",
       }) {
    EXPECT_EQ(redacted(line, {"b3", "gpu0", "gpu01", "n1"}), line);
  }
}

TEST(Redactor, GivesEverySpellingOfAHostOnePseudonym) {
  const Names hosts{"wren01.hpc.acme.com"};
  const std::string name = redacted("wren01", hosts);
  EXPECT_THAT(name, MatchesRegex("host-[0-9][a-z0-9]{10}"));
  EXPECT_TRUE(same_host(redacted("WREN01.hpc.acme.com", hosts), name));
  EXPECT_TRUE(same_host(redacted("wren01.hpc", hosts), redacted("wren01.hpc.acme.com", hosts)));
  EXPECT_EQ(redacted("wren01-bmc wren01.log \\nwren01 \x1b[32mwren01 wren011", hosts),
            fmt::format("{0}-bmc {0}.log \\n{0} \x1b[32m{0} {1}", name, redacted("wren011", {"wren011"})));
  EXPECT_EQ(redacted("wren[01-02]", hosts), name + "," + redacted("wren02", {"wren02"}));
}

TEST(Redactor, ReplacesAHostNamedLikeAWordOnlyWhereHostsStand) {
  const Names hosts{"gpu", "kernel", "link"};
  EXPECT_THAT(redacted("Mar  3 10:00:00 kernel kernel: gpu link down", hosts),
              MatchesRegex("Mar  3 10:00:00 host-[a-z]+ kernel: gpu link down"));
  EXPECT_THAT(redacted("srun: error: link: task 0: Killed", hosts), MatchesRegex("srun: error: host-.*"));
}

TEST(Redactor, LinksTheSpellingsOfAnAddress) {
  EXPECT_EQ(redacted("10.1.2.3<4711>"), redacted("10.1.2.3") + "<4711>");
  EXPECT_EQ(redacted("2001:DB8:0:0:0:0:0:17"), redacted("2001:db8::17"));
  std::string dashed = "ip-" + redacted("10.1.2.3");
  std::ranges::replace(dashed, '.', '-');
  EXPECT_EQ(redacted("ip-10-1-2-3"), dashed);
  std::string gid = redacted("fe80:0000:0000:0000:58a2:e103:00a7:820e").substr(20);
  std::erase(gid, ':');
  EXPECT_EQ(redacted("GUID 0x58a2e10300a7820e"), "GUID 0x" + gid);
}

TEST(Redactor, ReadsAValueByItsLabel) {
  Redactor redactor(kKey);
  const std::pair<const char*, const char*> secrets[] = {
      {"address", "10.1.2.3"}, {"bmc_ip", "9.1.2.3"}, {"peer_guid", "200001"}, {"node", "wren mlx5_0"}};
  for (const auto& [label, value] : secrets) redactor.learn_value(label, value);
  for (const auto& [label, value] : secrets) EXPECT_NE(redactor.value(label, value), value);
  EXPECT_EQ(redactor.value("bmc_firmware", "10.1.2.4"), "10.1.2.4");
  EXPECT_EQ(redactor.value("state", "down"), "down");
}

TEST(Redactor, PseudonymsDependOnTheKeyAlone) {
  const char* line = "host=wren01 user=mbeki serial=AB12345 10.1.2.3";
  EXPECT_EQ(redacted(line), "host=host-2p7pldqtx61 user=user-gkgjtkkmrzx serial=VW60027 175.224.124.185");
  EXPECT_EQ(redacted(line, {"finch1"}), redacted(line));
  for (const auto word : split(line, ' '))
    EXPECT_NE(redacted(word, {}, "another key, as long"), redacted(word));
}

TEST(Redactor, NoTwoValuesMeet) {
  const Cipher cipher(kKey);
  std::set<std::string> seen;
  for (int i = 0; i < 2600; ++i)
    seen.insert(cipher.permute_text("test", fmt::format("{:c}-{:02}", 'A' + i % 26, i / 26)));
  EXPECT_EQ(seen.size(), 2600U);
  EXPECT_THAT(seen, testing::Each(MatchesRegex("[A-Z]-[0-9][0-9]")));
}

TEST(Redactor, CanBeUndoneWithItsOriginals) {
  const std::string line = "host=wren01.acme.com user=mbeki serial=AB12345 10.1.2.3:22 3c:ec:ef:12:34:56";
  Redactor redactor(kKey);
  redactor.learn_text(line);
  const std::string text = redactor.text(line);
  EXPECT_EQ(restore(text, redactor.originals()), line);
}

TEST(Redactor, SurvivesAnyText) {
  const char* pieces[] = {"n1", "[",     "]",    "1-3",  ",",    ".",  ":", "::", "fe80",
                          "0x", "10.1.", "@",    "\\",   "host", "=",  " ", "-",  "guid",
                          "ab", "user=", "acme", ".com", "%",    "\"", "/", "sn:"};
  std::mt19937 random(3);
  for (int i = 0; i < 1500; ++i) {
    std::string line;
    for (auto left = random() % 24; left > 0; --left) line += pieces[random() % std::size(pieces)];
    EXPECT_THAT(redacted(line + " n1 ", {"n1", "host"}), Not(HasSubstr(" n1 "))) << line;
  }
}

std::string with_longer_names(std::string_view text) {
  std::string out;
  MemoryStream rest(text.substr(10));
  const auto change = [](std::string_view line) { return line == "n1" ? "node1" : std::string(line); };
  EXPECT_TRUE(rewrite_lines(text.substr(0, 10), rest, change, [&](std::string_view bytes) -> Result<void> {
    out += bytes;
    return {};
  }));
  return out;
}

TEST(RewriteLines, SeesThroughTheJournalsEncodings) {
  using namespace std::string_view_literals;
  EXPECT_EQ(with_longer_names(R"({"MESSAGE" : [ 110, 49 ]})"), R"({"MESSAGE" : [110,111,100,101,49]})");
  EXPECT_EQ(with_longer_names("__CURSOR=s\nMESSAGE\n\2\0\0\0\0\0\0\0n1\n\n"sv),
            "__CURSOR=s\nMESSAGE\n\5\0\0\0\0\0\0\0node1\n\n"sv);
}

}  // namespace
}  // namespace backstay
