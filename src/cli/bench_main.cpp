#include "cli/commands.hpp"
#include "kernels/families.hpp"

int main(int argc, char** argv) {
  return fmha::cli::bench_main(argc, argv, fmha::shipped_families());
}
