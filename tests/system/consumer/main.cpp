#include <cstdio>
#include <fmha/db.hpp>
#include <tuned.hpp>

template <int TileM, int TileN>
void attention() {
  std::printf("%dx%d", TileM, TileN);
}

int main(int /*argc*/, char** argv) {
  constexpr tuned::Winner winner =
      tuned::lookup({.batch = 4, .heads = 8, .seqlen_q = 1024, .head_dim = 128});
  attention<winner.at("tile_m"), winner.at("tile_n")>();

  const fmha::db::Database database(argv[1], {.device = "sample gpu"});
  const auto found = database.lookup({.batch = 4, .heads = 8, .seqlen_q = 1000, .head_dim = 128});
  std::printf(" %d\n", found ? static_cast<int>(found->at("tile_m")) : 0);
}
