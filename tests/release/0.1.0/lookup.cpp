// Prints what fmha/db.hpp finds in released.db, and what the headers exported from it hold.
#include <cstdio>
#include <fmha/db.hpp>

#include "cpu.hpp"
#include "gpu.hpp"

namespace {

constexpr std::int64_t lengths_q[] = {8, 3};
constexpr std::int64_t lengths_k[] = {20, 48};

template <typename Winner>
void print(const char* name, const char* match, std::string_view kernel, std::string_view shape,
           const Winner& winner) {
  std::printf("%s: %s %s on %s,", name, match, std::string(kernel).c_str(),
              std::string(shape).c_str());
  for (const auto& [parameter, value] : winner) {
    std::printf(" %s %d", std::string(parameter).c_str(), static_cast<int>(value));
  }
  std::printf(", none %d\n", static_cast<int>(winner.value_or("none", -1)));
}

template <typename Winner>
void print_exported(const char* name, const Winner& winner) {
  const bool is_exact = winner.match == decltype(winner.match)::exact;
  if (winner) print(name, is_exact ? "exact" : "nearest", winner.kernel, winner.shape, winner);
  if (!winner) std::printf("%s: nothing\n", name);
}

void print_found(const char* name, const std::optional<fmha::db::Winner>& winner) {
  if (!winner) return static_cast<void>(std::printf("%s: nothing\n", name));
  print(name, winner->is_exact() ? "exact" : "nearest", winner->kernel(), winner->shape(), *winner);
  std::printf("%s, %.6g us, tile_n %d\n", std::string(winner->config()).c_str(),
              winner->median_us(), static_cast<int>(winner->at("tile_n")));
}

constexpr gpu::Winner constant = gpu::lookup(gpu::Shape{"attention", 4, 8, 8, 1024, 1024, 128});
static_assert(constant.match == gpu::Match::exact && constant.parameter_count > 0);
static_assert(constant.at(constant.parameters[0].name) == gpu::Parameter(*constant.begin()).value);
static_assert(gpu::lookup({.heads = 1, .seqlen_q = 1, .head_dim = 72}).match == gpu::Match::miss);

}  // namespace

int main() {
  const fmha::db::Database database("released.db", fmha::db::Options{.device = "h200"});
#define SHAPE(name, ...)                                                       \
  print_found("db.hpp, " name, database.lookup(fmha::db::Shape{__VA_ARGS__})); \
  print_exported("gpu.hpp, " name, gpu::lookup({__VA_ARGS__}));                \
  print_exported("cpu.hpp, " name, fmha_tuned::lookup({__VA_ARGS__}));
#include "shapes.inc"
  try {
    const fmha::db::Database absent("absent.db");
  } catch (const fmha::db::Error&) {
    std::puts("absent.db: Error");
  }
}
