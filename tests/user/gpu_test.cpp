// The examples on an NVIDIA GPU.

#include "device/backends.hpp"
#include "tests/user/examples.hpp"

namespace fmha::test {
namespace {

using std::string;

const string shape = " --shape b=2,h=6,h_k=2,seqlen_q=133,seqlen_k=270";
const string tune = "fmha-tune --all --kernel kernel/attention.yaml" + shape;

struct UserKernel : ExampleTest {
  DeviceInfo device;

  void SetUp() override {
    try {
      device = find_devices(DeviceKind::cuda).front();
    } catch (const std::runtime_error& error) {
      GTEST_SKIP() << error.what();
    }
    ExampleTest::SetUp();
  }

  /// The verified rows of each family. No row may be worse than infeasible.
  static std::map<string, int> verified(const std::vector<Result>& rows) {
    std::map<string, int> counts;
    for (const Result& row : rows) {
      counts[row.kernel] += row.status == Status::ok;
      EXPECT_TRUE(row.status == Status::ok || row.status == Status::infeasible) << row.reason;
    }
    return counts;
  }
};

TEST_F(UserKernel, AManifestVerifiesAndRacesAShippedFamily) {
  const auto counts = verified(rows_of(tune + ",d=128,dtype=bf16,causal=1 --kernel cuda/mma"));
  EXPECT_EQ(counts.at("user/attention"), 5);
  EXPECT_GT(counts.at("cuda/mma"), 0);
}

TEST_F(UserKernel, TmaMapsFollowTheTensorsOfAColdCache) {
  if (device.compute_capability < 90) GTEST_SKIP() << "the GPU has no TMA";
  const string command = "fmha-tune --all --flush-cache --kernel kernel/attention_tma.yaml";
  EXPECT_EQ(verified(rows_of(command + shape + ",d=64")).at("user/attention_tma"), 2);
}

TEST_F(UserKernel, ASwizzledTmaMapPermutesEachRow) {
  if (device.compute_capability < 90) GTEST_SKIP() << "the GPU has no TMA";
  const string command = "fmha-tune --all --kernel kernel/attention_tma.yaml" + shape + ",d=64";
  edit("kernel/attention_tma.yaml", "{tma: k,", "{tma: k, swizzle: 128,");
  edit("kernel/attention_tma.cu", "alignas(128)", "alignas(1024)");
  edit("kernel/attention_tma.cu", "row.attend(tiles[0][n], tiles[1][n]);", R"({
    __half key[HEAD_DIM];
    for (int i = 0; i < HEAD_DIM; ++i) key[i] = tiles[0][n][i ^ (n % 8 * 8)];
    row.attend(key, tiles[1][n]);
  })");
  EXPECT_EQ(verified(rows_of(command)).at("user/attention_tma"), 2);
}

TEST_F(UserKernel, AManifestGetsItsClusterAndAZeroedWorkspace) {
  if (device.compute_capability < 90) GTEST_SKIP() << "the GPU has no clusters";
  edit(
      "kernel/attention.yaml", "grid: [cdiv(seqlen_q, warps),",
      "cluster: 2\nworkspace: 4 * seqlen_q * batch * heads\ngrid: [2 * cdiv(seqlen_q, 2 * warps),");
  edit("kernel/attention.yaml", "float scale]", "float scale, workspace]");
  edit("kernel/attention.cu", "float scale)", "float scale, int* marks)");
  // A row is stored only if both are as the manifest says.
  edit("kernel/attention.cu", "if (query < seqlen_q) row.store", R"(
    if (query >= seqlen_q || __clusterSizeInBlocks() != 2) return;
    int* const mark = marks + blockIdx.y * seqlen_q + query;
    const bool was_zero = __any_sync(~0U, atomicAdd(mark, 1) == 0);
    atomicSub(mark, 1);
    if (was_zero) row.store)");
  EXPECT_EQ(verified(rows_of(tune + ",d=64")).at("user/attention"), 5);
}

TEST_F(UserKernel, ALibraryThatUsesTheCudaRuntimeVerifies) {
  if (run("command -v nvcc") != 0) GTEST_SKIP() << "there is no nvcc";
  ASSERT_EQ(run("nvcc -std=c++20 -arch=native -shared -Xcompiler -fPIC -I'" FMHA_SOURCE_DIR
                "/src/api' library/cuda_attention.cu -o my.so"),
            0)
      << err;
  const auto rows = rows_of("fmha-tune --all --lib my.so" + shape + ",d=64");
  EXPECT_EQ(verified(rows).at("user/cuda_attention"), 2);
}

TEST_F(UserKernel, AnIllegalAccessAndAHangBecomeRowsAndTheSweepGoesOn) {
  edit("kernel/attention.yaml", "[32, 64]", "64");
  edit("kernel/attention.cu", "  Row<T", R"(
    if (WARPS == 4) o[size_t{1} << 44] = q[0];
    // Some ten seconds, so that a fault in the tuner cannot leave the GPU busy for good.
    for (const long long start = clock64(); WARPS == 8 && clock64() - start < 2e10;) {}
    Row<T)");
  const auto rows = by("warps", rows_of(tune + ",d=64 --timeout 1s"));
  EXPECT_EQ(rows.at(4).status, Status::crashed);
  EXPECT_TRUE(has(rows.at(4).reason, "illegal memory access"));
  EXPECT_TRUE(has(rows.at(4).reason, "/kernel/attention.yaml --config tile_n=64,warps=4"));
  EXPECT_EQ(rows.at(8).status, Status::timeout);
  EXPECT_EQ(rows.at(16).status, Status::ok);
}

}  // namespace
}  // namespace fmha::test
