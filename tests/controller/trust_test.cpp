#include "controller/trust.h"

#include <filesystem>

#include "base/text.h"
#include "cli/controller_init.h"
#include "cli/controller_token.h"
#include "controller/trust_folder.h"
#include "net/http_server.h"
#include "os/machine.h"
#include "records/controller_client.h"
#include "support/support.h"

namespace backstay::fleet {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

class TrustFolder : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(verb({"init", "--name", "Head.example", "--agents", "n[1-2]"}).err, ""); }

  backstay::Outcome verb(std::vector<std::string> words) const {
    words.insert(words.end(), {"--trust", folder});
    return run({controller_init_command(), controller_token_command()}, words);
  }
  std::string file(std::string_view name) const {
    return std::string(trim(read_file(trust_file(folder, name)).value()));
  }
  std::string token(const std::string& role, const std::string& name) const {
    return std::string(trim(verb({"token", "--role", role, name}).out));
  }

  Scratch scratch;
  std::string folder = scratch.path("etc/trust");
};

TEST_F(TrustFolder, HoldsTokensForEachRoleAndIsPrivate) {
  const Gate gate = Gate::load(folder).value();
  EXPECT_EQ(gate.admit(file("operator.token")), (Caller{Role::kOperator, "operator"}));
  EXPECT_EQ(gate.admit(file("reader.token")), (Caller{Role::kReader, "reader"}));
  EXPECT_EQ(gate.admit(file("agents/n2.token")), (Caller{Role::kAgent, "n2"}));
  EXPECT_EQ(gate.admit(token("operator", "a.b@example")), (Caller{Role::kOperator, "a.b@example"}));
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms(0700));
  for (const auto& entry : fs::recursive_directory_iterator(folder))
    EXPECT_EQ(entry.status().permissions(), fs::perms(entry.is_directory() ? 0700 : 0600)) << entry;
}

TEST_F(TrustFolder, AdmitsNoTokenThatWasChangedOrMadeElsewhere) {
  const Gate gate = Gate::load(folder).value();
  const std::string good = file("agents/n1.token");
  for (std::size_t i = 0; i < good.size(); ++i) {
    std::string changed = good;
    changed[i] = changed[i] == '2' ? '3' : '2';
    EXPECT_FALSE(gate.admit(changed)) << changed;
    EXPECT_FALSE(gate.admit(good.substr(0, i)));
  }
  EXPECT_FALSE(gate.admit(good + "0"));
  EXPECT_FALSE(gate.admit("backstay1.operator" + good.substr(good.find(".n1"))));
  EXPECT_FALSE(gate.admit(TokenBook::create()->token_for({Role::kAgent, "n1"})));
}

TEST_F(TrustFolder, RevokingCountsAtOnceAndLeavesRoomForAFreshToken) {
  const Gate gate = Gate::load(folder).value();
  for (int round = 0; round < 3; ++round) {
    const std::string old = token("agent", "n1");
    ASSERT_TRUE(gate.admit(old));
    EXPECT_THAT(verb({"token", "--role", "agent", "n1", "--revoke"}).out, HasSubstr("token of agent n1"));
    EXPECT_FALSE(gate.admit(old));
  }
  EXPECT_TRUE(gate.admit(file("agents/n2.token")));
  EXPECT_FALSE(gate.admit(file("agents/n1.token")));
  EXPECT_EQ(verb({"token", "--role", "agent", "n[1-3]", "--out", folder + "/agents"}).err, "");
  EXPECT_TRUE(gate.admit(file("agents/n1.token")));
  EXPECT_EQ(fs::status(folder + "/agents/n3.token").permissions(), fs::perms(0600));
}

TEST_F(TrustFolder, AdmitsNobodyWhileItCannotTellWhoIsRevoked) {
  const Gate gate = Gate::load(folder).value();
  const std::string book = file("tokens.json");
  ASSERT_TRUE(write_file(folder + "/tokens.json", book.substr(0, book.size() - 5)));
  EXPECT_FALSE(gate.admit(file("reader.token")));
  EXPECT_THAT(gate.problem(), HasSubstr("tokens.json: this is not JSON"));
  ASSERT_TRUE(write_file(folder + "/tokens.json", book));
  EXPECT_TRUE(gate.admit(file("reader.token")));
  EXPECT_EQ(gate.problem(), "");
}

TEST_F(TrustFolder, OverwritesNothingUnasked) {
  const std::string before = file("ca.key") + file("tokens.json") + file("operator.token");
  EXPECT_THAT(verb({"init"}).err, HasSubstr("is a trust folder already"));
  EXPECT_THAT(verb({"token", "--role", "reader", "operator", "--out", folder}).err,
              HasSubstr("move it away"));
  EXPECT_EQ(file("ca.key") + file("tokens.json") + file("operator.token"), before);
  folder = scratch.path("etc");
  EXPECT_THAT(verb({"init"}).err, HasSubstr("not an empty folder"));
}

TEST_F(TrustFolder, RefusesBadInputAndLeavesNothingBehind) {
  EXPECT_THAT(verb({"token", "--role", "root", "a"}).err,
              HasSubstr("expected one of agent, reader, operator"));
  EXPECT_THAT(verb({"token", "--role", "agent", "../a"}).err, HasSubstr("neither a name nor a list"));
  EXPECT_THAT(verb({"token", "--role", "agent", "a,b"}).err, HasSubstr("--out DIR or --json"));
  EXPECT_EQ(verb({"token", "--role", "agent", "a,b", "a", "--json"}).json()["tokens"].items.size(), 2);
  folder = scratch.path("new/trust");
  EXPECT_THAT(verb({"token", "--role", "agent", "a", "--revoke"}).err, HasSubstr("controller init"));
  EXPECT_THAT(verb({"init", "--name", "a,DNS:b"}).err, HasSubstr("neither a host name nor an IP address"));
  EXPECT_THAT(verb({"init", "--agents", "n[2-1]"}).err, HasSubstr("n[2-1]"));
  EXPECT_TRUE(fs::is_empty(scratch.path("new")));
}

TEST_F(TrustFolder, RenewsUnderTheSameAuthority) {
  const Gate gate = Gate::load(folder).value();
  const Time first = gate.certificate_expires().value();
  const auto kept = renew_certificate(folder, {}, wall_clock() + std::chrono::hours(2)).value();
  EXPECT_THAT(kept.names, ElementsAre("head.example", "localhost", "127.0.0.1", "::1"));
  EXPECT_GT(gate.certificate_expires().value(), first);
  EXPECT_THAT(texts(verb({"init", "--renew", "--name", "2001:db8::1", "--json"}).json()["names"]),
              ElementsAre("2001:db8::1", "localhost", "127.0.0.1", "::1"));

  const auto handler = [](const ServedRequest&, const HttpServer::Respond& respond) {
    respond({.body = "hello"});
  };
  const auto server = HttpServer::listen("127.0.0.1:0", handler, {},
                                         ServerIdentity{gate.certificate_file(), gate.key_file()});
  auto client = ControllerClient::to({.url = server.value().address(), .ca_file = folder + "/ca.pem"});
  EXPECT_EQ(client.value().get("/").value_or("nothing"), "hello");
  EXPECT_THAT(
      ControllerClient::to({.url = server.value().address()}).value().get("/").error().message,
      HasSubstr("--controller https://" + server.value().address() + " with --ca-file and --token-file"));
  EXPECT_THAT(verb({"init", "--renew", "--name", "other"}).err, HasSubstr("no longer for 2001:db8::1,"));
}

TEST_F(TrustFolder, ACertificateDoesNotOutliveItsAuthority) {
  const Time last = describe_certificate(file("ca.pem")).value().expires;
  EXPECT_EQ(renew_certificate(folder, {}, last - std::chrono::hours(1)).value().expires, last);
  EXPECT_THAT(renew_certificate(folder, {}, last).error().message, HasSubstr("the authority expired"));
}

// The sample's tokens were signed with Python's hmac.
TEST(TokenBook, ReadsItsFirstFormat) {
  const std::string text = read_file("tests/data/trust/tokens.json").value();
  const std::string lines = read_file("tests/data/trust/tokens.txt").value();
  const auto tokens = split(lines, '\n');
  const TokenBook book = TokenBook::parse(text).value();
  EXPECT_EQ(book.text(), text);
  EXPECT_EQ(book.admit(tokens[0]), (Caller{Role::kOperator, "alice@example"}));
  EXPECT_FALSE(book.admit(tokens[1]));
  EXPECT_EQ(book.token_for({Role::kAgent, "n2.example"}), tokens[2]);
}

TEST(TokenBook, RefusesWhatItDoesNotUnderstand) {
  const std::string text = read_file("tests/data/trust/tokens.json").value();
  for (const auto& [from, to] : std::vector<std::pair<std::string, std::string>>{{"trust/1", "trust/2"},
                                                                                 {"0000", ""},
                                                                                 {"revocations", "revoked"},
                                                                                 {"agent.", "agnet."},
                                                                                 {": 1", ": -1"}}) {
    EXPECT_FALSE(TokenBook::parse(std::string(text).replace(text.find(from), from.size(), to))) << to;
  }
}

}  // namespace
}  // namespace backstay::fleet
