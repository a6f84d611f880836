// fmha-db, run as a user runs it.

#include <gmock/gmock.h>
#include <sys/wait.h>

#include "tests/store/samples.hpp"
#include "tests/support/scratch.hpp"

namespace fmha::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

struct DbProgramTest : testing::Test {
  Scratch scratch;
  Store store = Store::open_for_writing(scratch.path("fmha.db"));
  std::string out;
  std::string err;

  DbProgramTest() { crown(store, {tuned(64), with(tuned(32), &Result::kernel, "cuda/mma")}); }

  int run(const std::string& arguments, const std::string& environment = "-u FMHA_DB") {
    const std::string command = "cd '" + scratch.path("") + "' && env " + environment +
                                " '" FMHA_BIN_DIR "/fmha-db' >out 2>err " + arguments;
    const int status = std::system(command.c_str());
    out = scratch.read("out");
    err = scratch.read("err");
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }
};

TEST_F(DbProgramTest, QueryMarksItsMatch) {
  EXPECT_EQ(run("query --shape b=4,h=8,s=1024,d=128 --format json"), 0);
  EXPECT_THAT(out, AllOf(HasSubstr(R"("match": "exact")"), HasSubstr(R"("tile_m":64)")));
  EXPECT_EQ(run("query --shape b=1,h=8,s=999,d=128 --kernel cuda/mma --flush-cache"), 0);
  EXPECT_THAT(out, AllOf(HasSubstr("nearest"), HasSubstr("tile_m=32")));
  EXPECT_THAT(err, HasSubstr("warm"));
}

TEST_F(DbProgramTest, AMissIsStatusOne) {
  EXPECT_EQ(run("query --shape h=8,s=1024,d=64"), 1);
  EXPECT_EQ(out, "");
  EXPECT_EQ(run("query --shape h=8,s=1024,d=128 --sustained"), 1);
  EXPECT_EQ(run("query --shape h=8,s=1024,d=128 --device-name A100"), 1);
  EXPECT_THAT(err, HasSubstr("NVIDIA H200"));
}

TEST_F(DbProgramTest, SeveralDevicesAreListed) {
  crown(store, {with(tuned(16), &Result::device, DeviceId{"Some CPU", "avx2", 2})});
  EXPECT_EQ(run("query --shape h=8,s=1024,d=128"), 2);
  EXPECT_THAT(err, AllOf(HasSubstr("NVIDIA H200"), HasSubstr("Some CPU")));
  EXPECT_EQ(run("query --shape h=8,s=1024,d=128 --device-name h200"), 0);
}

TEST_F(DbProgramTest, BadInputIsStatusTwoAndCreatesNothing) {
  scratch.write("bad.json", "[{}]");
  for (const char* arguments :
       {"", "query", "query --shape heds=8", "query --shape 'h=[4,8],s=1,d=64'",
        "export --format xml", "export >/dev/full", "query --db new.db --shape h=8,s=1,d=64",
        "export --db new.db", "merge --db new.db", "merge --db new.db fmha.db missing.db",
        "merge --db new.db fmha.db bad.json"}) {
    EXPECT_EQ(run(arguments), 2) << arguments;
    EXPECT_NE(err, "") << arguments;
  }
  EXPECT_EQ(run("export", "FMHA_DB=new.db"), 2);
  EXPECT_FALSE(std::filesystem::exists(scratch.path("new.db")));
}

TEST_F(DbProgramTest, AnExportIsTheSameAfterAMerge) {
  crown(store, {tuned(16, 1.0 / 3, "op=geglu,rows=2,features=8")});
  crown(store, {tuned(16, 9, "heads=2,head_dim=64,seqlens_q=[3 5],softcap=30")});
  ASSERT_EQ(run("export"), 0);
  const std::string exported = out;
  scratch.write("winners.json", exported);
  for (const std::string source : {"winners.json", "fmha.db"}) {
    const std::string into = " --db from-" + source + ".db ";
    EXPECT_EQ(run(("merge" + into).append(source)), 0) << err;
    EXPECT_EQ(run("export" + into), 0);
    EXPECT_EQ(out, exported);
  }
}

}  // namespace
}  // namespace fmha::test
