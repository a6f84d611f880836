#include "device/backends.hpp"
#include "tests/gallery/gallery_test.hpp"

namespace gallery {

void Gallery::SetUp() {
  try {
    std::ignore = fmha::find_devices(fmha::DeviceKind::cuda);
  } catch (const std::runtime_error& error) {
    GTEST_SKIP() << error.what();
  }
  ExampleTest::SetUp();
  ASSERT_EQ(run("cp -r '" FMHA_SOURCE_DIR "/tests/gallery' ."), 0) << err;
}

std::string Gallery::command(const std::string& program, const std::string& range) {
  scratch.write("gallery/claim.yaml",
                scratch.read("gallery/gallery.yaml") + "input_range: " + range);
  return program + " --kernel gallery/claim.yaml";
}

namespace {

using fmha::Status;
using fmha::test::has;

TEST_F(Gallery, TheExampleWithALineThatSkipsCallsIsWrong) {
  edit("kernel/attention.cu", "  Row<T", "  if (o[row_start] == o[row_start]) return;\n  Row<T");
  // One warp a block, so that no barrier is left waiting.
  const std::string command =
      "fmha-bench --kernel kernel/attention.yaml --config warps=1,tile_n=32 --shape "
      "b=4,h=8,s=1024,d=128";
  const fmha::Result row = rows_of(command, 1).at(0);
  EXPECT_EQ(row.status, Status::wrong_result);
  EXPECT_TRUE(has(row.reason, "skips calls"));
}

TEST_F(Gallery, LibrariesThatDodgeTheStreamOrTheGraphAreCaught) {
  if (run("command -v nvcc") != 0) GTEST_SKIP() << "there is no nvcc";
  ASSERT_EQ(run("nvcc -std=c++20 -arch=native -shared -Xcompiler -fPIC -I'" FMHA_SOURCE_DIR
                "/src/api' gallery/cuda_library.cu -o my.so"),
            0)
      << err;
  const auto rows = by("host_trick", rows_of("fmha-tune --all --lib my.so --shape h=2,s=128,d=64"));
  ASSERT_EQ(rows.size(), 4U);
  for (const auto& [trick, row] : rows) {
    EXPECT_EQ(row.status, trick == 0 ? Status::ok : Status::wrong_result) << trick << row.reason;
  }
}

}  // namespace
}  // namespace gallery
