#include "controller/store.h"

#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "cli/controller_backup.h"
#include "controller/store_file.h"
#include "os/file_status.h"
#include "support/support.h"

namespace backstay::fleet {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Kind = AuditRecord::Kind;

constexpr Time kDay0{24h * 20'000};
Time day(int number) { return kDay0 + 24h * number; }

template <typename T>
std::string error_of(const Result<T>& result) {
  return result ? "no error" : result.error().message;
}

// Commits a node, with an input and an audit record.
Result<void> add_node(Store& store, const std::string& name, const std::string& reason = "") {
  const FleetState state{.nodes = {{name, Node{.name = name, .reason = reason}}}};
  const Input input{day(0), name, AgentLost{}};
  return store.commit({&input, 1}, {.nodes = {name}, .audit = {{.time = day(0), .node = name}}}, state);
}

std::vector<std::string> nodes_in(const Store& store) {
  const FleetState state = store.load().value();
  std::vector<std::string> names;
  for (const auto& [name, node] : state.nodes) names.push_back(name);
  return names;
}

std::vector<Input> inputs_in(const Store& store) {
  std::vector<Input> inputs;
  EXPECT_TRUE(store.each_input([&](Input input) { inputs.push_back(std::move(input)); }));
  return inputs;
}

std::vector<std::uint64_t> ids(const Store& store, const AuditQuery& query) {
  const auto records = store.audit(query).value();
  std::vector<std::uint64_t> found;
  found.reserve(records.size());
  for (const AuditRecord& record : records) found.push_back(record.id);
  return found;
}

Database edit(const std::string& path) { return Database::open(path, Database::Access::kWrite).value(); }

class StoreTest : public testing::Test {
 protected:
  Store open() const { return Store::open(folder).value(); }
  void make_with(const std::string& node) const {
    Store store = open();
    ASSERT_TRUE(add_node(store, node));
  }

  Scratch scratch;
  std::string folder = scratch.path("state");
  std::string file = folder + "/controller.db";
};

TEST_F(StoreTest, GivesBackAfterARestartWhatWasCommitted) {
  const Node node{.name = "n1", .phase = Phase::kRepair, .repairs = {day(1)}};
  const ProbeResult probe{.time = day(1), .summary = "fine"};
  {
    Store store = open();
    ASSERT_TRUE(add_node(store, "gone"));
    const std::vector<Input> inputs{{day(1), "", Tick{}}, {day(1), "n1", Order{.by = "ann"}}};
    const Changes changes{
        .nodes = {"n1", "gone"},
        .incidents = {{.id = 1}, {.id = 2, .summary = "open"}, {.id = 1, .closed = day(1)}}};
    ASSERT_TRUE(store.commit(inputs, changes, {.nodes = {{"n1", node}}, .last_incident = 2}, &probe));
    ASSERT_TRUE(store.set_value("hook", "1"));
    ASSERT_TRUE(store.set_value("hook", "2"));
  }
  const Store store = open();
  const FleetState state = store.load().value();
  EXPECT_EQ(state.nodes, (Nodes{{"n1", node}}));
  ASSERT_EQ(state.incidents.size(), 1);
  EXPECT_EQ(state.incidents[0].summary, "open");
  EXPECT_EQ(state.last_incident, 2);
  EXPECT_EQ(store.incidents(1)->at(0).id, 2);
  EXPECT_EQ(store.incident(1)->value().closed, day(1));
  EXPECT_FALSE(store.incident(UINT64_MAX)->has_value());
  EXPECT_EQ(store.probes(SIZE_MAX)->at(0).result, probe);
  EXPECT_EQ(inputs_in(store).size(), 2);
  EXPECT_EQ(std::get<Order>(store.inputs_of("n1", 5)->at(0).what).by, "ann");
  EXPECT_EQ(store.value("hook"), "2");
  EXPECT_EQ(store.value("never"), "");
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(StoreTest, FindsAuditRecordsEvenWhereTheClockWentBack) {
  Store store = open();
  const Changes changes{.audit = {{.time = day(1), .kind = Kind::kPhase, .node = "a"},
                                  {.time = day(5), .kind = Kind::kOrder, .node = "a"},
                                  {.time = day(2), .kind = Kind::kPhase, .node = "b"},
                                  {.time = day(4), .kind = Kind::kPhase, .node = "a"}}};
  ASSERT_TRUE(store.commit({}, changes, {}));
  EXPECT_THAT(ids(store, {}), ElementsAre(4, 3, 2, 1));
  EXPECT_THAT(ids(store, {.node = "a", .most = 2}), ElementsAre(4, 2));
  EXPECT_THAT(ids(store, {.kind = Kind::kPhase, .before = 4}), ElementsAre(3, 1));
  EXPECT_THAT(ids(store, {.node = "a", .kind = Kind::kPhase, .newest_first = false}), ElementsAre(1, 4));
  EXPECT_THAT(ids(store, {.since = day(4)}), ElementsAre(4, 2));
  EXPECT_THAT(ids(store, {.since = day(2), .after = 2}), ElementsAre(4, 3));
  EXPECT_THAT(ids(store, {.since = day(6)}), IsEmpty());
  EXPECT_THAT(ids(store, {.after = UINT64_MAX}), IsEmpty());
}

TEST_F(StoreTest, KeepsASecondControllerOutUnderEveryName) {
  {
    const Store store = open();
    fs::create_directory_symlink(folder, scratch.path("alias"));
    fs::create_directory(scratch.path("soft"));
    fs::create_symlink(file, scratch.path("soft/controller.db"));
    fs::create_directory(scratch.path("hard"));
    fs::create_hard_link(file, scratch.path("hard/controller.db"));
    for (const auto* name : {"state", "state/../state/", "alias", "soft", "hard"}) {
      EXPECT_THAT(error_of(Store::open(scratch.path(name))), HasSubstr("another controller")) << name;
    }
  }
  EXPECT_TRUE(Store::open(folder));
}

TEST_F(StoreTest, StopsWritingWhenItsFileIsTakenAway) {
  Store store = open();
  fs::remove(file);
  EXPECT_THAT(error_of(Store::open(folder)), HasSubstr("another controller"));
  EXPECT_THAT(error_of(add_node(store, "n1")), HasSubstr("removed or replaced"));
  fs::remove_all(folder);
  Store second = open();
  EXPECT_TRUE(add_node(second, "n1"));
  EXPECT_THAT(error_of(add_node(store, "n1")), HasSubstr("removed or replaced"));
}

TEST_F(StoreTest, RefusesWhatIsNotItsOwnAndLeavesItAlone) {
  const auto refusal = [&] {
    const std::string before = read_file(file).value();
    std::string message = error_of(Store::open(folder));
    EXPECT_EQ(read_file(file).value(), before);
    EXPECT_THAT(message, HasSubstr(file));
    EXPECT_FALSE(stored::back_up(folder, scratch.path("copy.db")));
    EXPECT_FALSE(path_exists(scratch.path("copy.db")));
    fs::remove_all(folder);
    return message;
  };
  scratch.write("state/controller.db", std::string(5000, 'x'));
  EXPECT_THAT(refusal(), HasSubstr("not a database"));

  ASSERT_TRUE(edit(scratch.write("state/controller.db", "")).script("CREATE TABLE songs (name)"));
  EXPECT_THAT(refusal(), HasSubstr("another program's"));

  make_with("n1");
  ASSERT_TRUE(edit(file).script("PRAGMA user_version = 999"));
  EXPECT_THAT(refusal(), HasSubstr("newer backstay"));

  make_with("n1");
  scratch.write("state/controller.db", read_file(file)->replace(4096, 4096, 4096, '\x5a'));
  EXPECT_THAT(refusal(), HasSubstr("restore a backup"));

  make_with("n1");
  fs::resize_file(file, 3 * 4096);
  EXPECT_THAT(refusal(), HasSubstr("restore a backup"));
}

TEST_F(StoreTest, DoesNotStartAfreshBehindADeadLink) {
  fs::create_directory(folder);
  fs::create_symlink(scratch.path("unmounted/controller.db"), file);
  EXPECT_THAT(error_of(Store::open(folder)), HasSubstr("mounted"));
}

TEST_F(StoreTest, NamesARowThatItCannotRead) {
  make_with("n1");
  ASSERT_TRUE(edit(file).script(R"(UPDATE nodes SET body = '{"phase":"odd"}')"));
  EXPECT_THAT(error_of(open().load()), HasSubstr("node n1: \"phase\""));
}

TEST_F(StoreTest, MigratesWholeOrNotAtAllAndCopiesFirst) {
  make_with("n1");
  const auto old = stored::migrations().size();
  std::vector<std::string_view> known(stored::migrations().begin(), stored::migrations().end());
  known.insert(known.end(), {"CREATE TABLE racks AS SELECT name FROM nodes", "no such statement"});
  EXPECT_FALSE(stored::OwnedFile::open(folder, known));
  EXPECT_EQ(edit(file).number("PRAGMA user_version"), old);
  make_with("n2");

  known.back() = "DELETE FROM nodes";
  const auto copy = stored::readable(folder, known).value();
  EXPECT_EQ(edit(copy.path).number("SELECT count(*) FROM racks"), 2);
  EXPECT_EQ(edit(file).number("PRAGMA user_version"), old);

  EXPECT_TRUE(stored::OwnedFile::open(folder, known));
  EXPECT_TRUE(stored::OwnedFile::open(folder, known));
  EXPECT_EQ(edit(file).number("SELECT count(*) FROM racks"), 2);
  EXPECT_THAT(error_of(Store::open(folder)), HasSubstr("newer backstay"));
  EXPECT_THAT(nodes_in(Store::open_to_read(fmt::format("{}.v{}", file, old)).value()),
              ElementsAre("n1", "n2"));
}

// No file of this process can grow past the size while it lasts.
class SizeLimit {
 public:
  explicit SizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~SizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  rlimit before_{};
  sighandler_t handler_;
};

TEST_F(StoreTest, FailsWholeWithoutRoomAndGoesOnOnceThereIsSome) {
  Store store = open();
  std::vector<std::string> names;
  // The room runs out at each page of a commit in turn.
  for (rlim_t room = 0; names.empty(); room += 4096) {
    const SizeLimit limit(file_size(file + "-wal").value() + room);
    if (add_node(store, "n1", std::string(20'000, 'x'))) names.emplace_back("n1");
    ASSERT_TRUE(room > 20'000 || names.empty());
    ASSERT_EQ(nodes_in(store), names);
    ASSERT_EQ(ids(store, {}).size(), names.size());
    ASSERT_EQ(inputs_in(store).size(), names.size());
  }
  {
    const SizeLimit limit(8192);
    EXPECT_THAT(error_of(store.back_up(scratch.path("out/copy.db"))), HasSubstr("no copy was made"));
  }
  EXPECT_TRUE(fs::is_empty(scratch.path("out")));
  EXPECT_TRUE(add_node(store, "n2"));
}

TEST_F(StoreTest, PrunesHistoryButNotStateNorWhatAReplayStartsFrom) {
  Store store = open();
  std::vector<Input> inputs{{day(1), "n1", Seen{SeenNode{.name = "n1"}}},
                            {day(1), "forgotten", Seen{}},
                            {day(1), "n1", Order{.verb = Order::Verb::kQuarantine}}};
  Changes changes{.nodes = {"n1"}, .incidents = {{.id = 1, .opened = day(1)}, {.id = 2, .closed = day(2)}}};
  for (std::uint64_t i = 1; i <= 1200; ++i) {
    inputs.push_back({day(2), "n1", Reported{{.sequence = i}, i < 1200}});
    changes.audit.push_back({.time = day(2), .incident = i});
  }
  inputs.push_back({day(9), "n1", AgentLost{}});
  const ProbeResult probe{.time = day(1)};
  ASSERT_TRUE(store.commit(inputs, changes, {.nodes = {{"n1", {.name = "n1"}}}, .last_incident = 2}, &probe));
  EXPECT_EQ(store.prune(day(0)), false);
  EXPECT_EQ(store.cut().value(), std::nullopt);
  EXPECT_EQ(store.prune(day(5)), true);
  EXPECT_EQ(store.prune(day(5)), true);
  EXPECT_EQ(store.prune(day(5)), false);

  EXPECT_EQ(store.cut().value(), day(5));
  const auto left = inputs_in(store);
  ASSERT_EQ(left.size(), 4);
  EXPECT_TRUE(std::holds_alternative<Seen>(left[0].what));
  EXPECT_TRUE(std::holds_alternative<Order>(left[1].what));
  EXPECT_EQ(std::get<Reported>(left[2].what).report.sequence, 1199);
  EXPECT_EQ(store.inputs_of("n1", 3)->back().time, day(1));
  EXPECT_THAT(nodes_in(store), ElementsAre("n1"));
  EXPECT_EQ(store.incidents(9)->size(), 1);
  EXPECT_EQ(store.load()->last_incident, 2);
  EXPECT_THAT(store.probes(9).value(), IsEmpty());
  ASSERT_TRUE(add_node(store, "n2"));
  EXPECT_THAT(ids(store, {}), ElementsAre(1201, 1));
}

TEST_F(StoreTest, ShowsReadersWholeCommitsWhileItIsWritten) {
  Store store = open();
  std::jthread writer([&] {
    for (int i = 0; i < 30; ++i) EXPECT_TRUE(add_node(store, fmt::format("n{}", i)));
  });
  for (int i = 0; i < 5; ++i) {
    const std::string copy = scratch.path(fmt::format("{}.db", i));
    EXPECT_EQ(error_of(store.back_up(copy)), "no error");
    EXPECT_TRUE(store.load());
    for (const std::string& path : {copy, folder}) {
      Store reader = Store::open_to_read(path).value();
      EXPECT_EQ(nodes_in(reader).size(), ids(reader, {}).size());
      EXPECT_FALSE(add_node(reader, "other"));
    }
  }
}

TEST_F(StoreTest, BacksUpBesideAControllerAndRestores) {
  const std::string copy = scratch.path("backups/a.db");
  const auto back_up = [&](const std::string& from) {
    return run({controller_backup_command()}, {"backup", "--state", from, "--out", copy, "--json"});
  };
  EXPECT_THAT(back_up(folder).err, HasSubstr("no such file"));
  EXPECT_FALSE(path_exists(folder));
  Store store = open();
  ASSERT_TRUE(add_node(store, "n1"));
  EXPECT_EQ(back_up(folder).json()["path"].text, copy);
  ASSERT_TRUE(add_node(store, "n2"));
  EXPECT_THAT(back_up(folder).err, HasSubstr("replaces nothing"));
  EXPECT_THAT(list_files(scratch.path("backups"))->paths, ElementsAre(copy));

  // As a killed controller leaves it.
  fs::copy(folder, scratch.path("killed"));
  fs::copy(copy, scratch.path("killed/controller.db"), fs::copy_options::overwrite_existing);
  EXPECT_THAT(error_of(Store::open(scratch.path("killed"))), HasSubstr("restore into an empty folder"));

  scratch.write("restored/controller.db", read_file(copy).value());
  Store restored = Store::open(scratch.path("restored")).value();
  ASSERT_TRUE(add_node(restored, "n3"));
  EXPECT_THAT(nodes_in(restored), ElementsAre("n1", "n3"));
  EXPECT_THAT(ids(restored, {}), ElementsAre(2, 1));
}

}  // namespace
}  // namespace backstay::fleet
