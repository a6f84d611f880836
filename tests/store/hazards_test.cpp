// What can go wrong with the file. Limits and privileges are changed in a child process.

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <iostream>
#include <thread>

#include "tests/store/samples.hpp"
#include "tests/support/scratch.hpp"

namespace fmha::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::ExitedWithCode;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr int refused = 2;

[[noreturn]] void exit_after(const std::function<void()>& work) {
  try {
    work();
  } catch (const StoreError& error) {
    std::cerr << error.what() << "\n";
    _exit(refused);
  }
  _exit(0);
}

/// Permission bits do not bind root.
void drop_privileges() {
  constexpr uid_t nobody = 65534;
  if (geteuid() == 0 && (setgid(nobody) != 0 || setuid(nobody) != 0)) std::abort();
}

struct HazardTest : testing::Test {
  Scratch scratch;
  std::string file = scratch.path("fmha.db");
  Contest contest = contest_of(tuned(64));

  void make_database() const {
    Store store = Store::open_for_writing(file);
    crown(store, {tuned(64)});
  }

  /// The journal fits under the limit, so the write fails inside the commit, when part of the
  /// database has been overwritten.
  void outgrow_size_limit(void (*on_limit)(int)) const {
    Store store = Store::open_for_writing(file);
    const rlimit limit{fs::file_size(file) + 8192, RLIM_INFINITY};
    std::signal(SIGXFSZ, on_limit);
    setrlimit(RLIMIT_FSIZE, &limit);
    save(store, {failed(tuned(64)), with(tuned(128), &Result::reason, std::string(100'000, 'x'))});
  }

  void expect_unharmed() const {
    EXPECT_THAT(Store::open_for_reading(file).winners(contest), ElementsAre(tuned(64)));
    EXPECT_EQ(run_sql(file, "PRAGMA integrity_check; SELECT count(*) FROM measurements"),
              "ok\n1\n");
    EXPECT_NO_THROW(make_database());
  }

  void expect_refused(const std::string& cause) const {
    const std::string before = scratch.read("fmha.db");
    const auto refusal = ThrowsMessage<StoreError>(AllOf(HasSubstr(file), HasSubstr(cause)));
    EXPECT_THAT([&] { return Store::open_for_reading(file).winners(contest); }, refusal);
    EXPECT_THAT([&] { make_database(); }, refusal);
    EXPECT_TRUE(scratch.read("fmha.db") == before);
  }
};

TEST_F(HazardTest, AFileThatIsNoDatabaseIsLeftAlone) {
  for (const char* text : {"x", "shapes:\n  - {heads: 8}\n"}) {
    scratch.write("fmha.db", text);
    expect_refused("not an SQLite database");
  }
}

TEST_F(HazardTest, AnotherProgramsDatabaseIsLeftAlone) {
  run_sql(file, "CREATE TABLE results (x)");
  expect_refused("another program");
  run_sql(file, "PRAGMA user_version = 1");
  expect_refused("another program");
}

TEST_F(HazardTest, ANewerDatabaseIsLeftAlone) {
  make_database();
  run_sql(file, "PRAGMA user_version = 99");
  expect_refused("newer release");
}

TEST_F(HazardTest, ADamagedDatabaseIsLeftAlone) {
  make_database();
  const std::string whole = scratch.read("fmha.db");
  scratch.write("fmha.db", whole.substr(0, whole.size() / 2));
  expect_refused("damaged");

  scratch.write("fmha.db", whole);
  const std::size_t page =
      std::stoul(run_sql(file, "SELECT rootpage FROM sqlite_schema WHERE name = 'results'"));
  scratch.write("fmha.db", std::string(whole).replace((page - 1) * 4096, 4096, 4096, '\xff'));
  expect_refused("damaged");
}

TEST_F(HazardTest, ABadPathIsExplainedAndCreatesNothing) {
  EXPECT_THAT([&] { return Store::open_for_writing(scratch.path("no/fmha.db")); },
              ThrowsMessage<StoreError>(HasSubstr("/no does not exist")));
  EXPECT_THAT([&] { return Store::open_for_writing(scratch.path("")); },
              ThrowsMessage<StoreError>(HasSubstr("a folder")));
  EXPECT_THAT([&] { return Store::open_for_reading(file); },
              ThrowsMessage<StoreError>(HasSubstr("no such file")));
  EXPECT_TRUE(fs::is_empty(scratch.path("")));
}

TEST_F(HazardTest, AFileNotYetWrittenReadsAsEmpty) {
  scratch.write("fmha.db", "");
  EXPECT_TRUE(Store::open_for_reading(file).all_winners().empty());
  EXPECT_EQ(fs::file_size(file), 0);
}

TEST_F(HazardTest, AReadOnlyFileOrFolderCanBeReadButNotOpenedForWriting) {
  make_database();
  const auto read_then_write = [&] {
    drop_privileges();
    std::cerr << Store::open_for_reading(file).winners(contest).size() << " winner; ";
    return Store::open_for_writing(file);
  };
  for (const auto& [file_mode, folder_mode] : {std::pair{0444, 0555}, {0666, 0555}, {0444, 0777}}) {
    fs::permissions(file, static_cast<fs::perms>(file_mode));
    fs::permissions(scratch.path(""), static_cast<fs::perms>(folder_mode));
    EXPECT_EXIT(exit_after(read_then_write), ExitedWithCode(refused), "1 winner; .*read-only");
  }
}

TEST_F(HazardTest, AFullDiskLosesOnlyTheWriteThatDidNotFit) {
  make_database();
  EXPECT_EXIT(exit_after([&] { outgrow_size_limit(SIG_IGN); }), ExitedWithCode(refused),
              "fmha.db: .*free space");
  expect_unharmed();
}

TEST_F(HazardTest, AWriterKilledMidCommitLosesOnlyThatWrite) {
  make_database();
  const std::string before = scratch.read("fmha.db");
  EXPECT_EXIT(outgrow_size_limit([](int) { raise(SIGKILL); }), testing::KilledBySignal(SIGKILL),
              "");
  ASSERT_TRUE(fs::exists(file + "-journal"));
  ASSERT_FALSE(scratch.read("fmha.db").starts_with(before));
  expect_unharmed();
}

TEST_F(HazardTest, EightProcessesCreateAndFillOneDatabase) {
  constexpr int writers = 8;
  constexpr int rows_each = 25;
  std::array<int, 2> gate{};
  ASSERT_EQ(pipe(gate.data()), 0);
  for (int writer = 0; writer < writers; ++writer) {
    if (fork() != 0) continue;
    exit_after([&] {
      close(gate[1]);
      if (char none = 0; read(gate[0], &none, 1) != 0) std::abort();
      Store store = Store::open_for_writing(file);
      for (int row = 0; row < rows_each; ++row) {
        crown(store, {tuned(writer * rows_each + row)});
        if (Store::open_for_reading(file).winners(contest).size() != 1) std::abort();
      }
    });
  }
  for (const int end : gate) close(end);
  for (int status = 0; wait(&status) > 0;) EXPECT_EQ(status, 0);
  EXPECT_EQ(Store::open_for_reading(file).tuned_rows(contest).size(), writers * rows_each);
}

TEST_F(HazardTest, ThreadsShareAStore) {
  Store store = Store::open_for_writing(file);
  const auto save_ten = [&](int first) {
    for (int tile = first; tile < first + 10; ++tile) {
      save(store, {tuned(tile)});
      EXPECT_THAT(store.tuned_rows(contest), testing::Contains(tuned(tile)));
    }
  };
  std::thread other(save_ten, 0);
  save_ten(10);
  other.join();
  EXPECT_EQ(store.tuned_rows(contest).size(), 20);
}

}  // namespace
}  // namespace fmha::test
