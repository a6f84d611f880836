#include "trial/work.hpp"

#include <map>
#include <set>

#include "problem/keys.hpp"
#include "problem/op.hpp"

namespace fmha {

double work_of(const Problem& problem) {
  // A byte is generated, copied and checked; and even the smallest shape's configs take a while.
  constexpr double flops_a_byte = 128;
  constexpr double flops_a_shape = 1 << 30;
  return flops_a_shape + static_cast<double>(flops_of(problem)) +
         flops_a_byte * static_cast<double>(bytes_of(problem));
}

std::vector<int> split_by_work(std::span<const Shape> shapes, int parts) {
  std::set<std::pair<double, std::string>, std::greater<>> largest_first;
  for (const Shape& shape : shapes) {
    largest_first.emplace(work_of(shape.problem), problem_key(shape.problem));
  }
  std::set<std::pair<double, int>> lightest_first;
  for (int part = 0; part < std::min<std::int64_t>(parts, std::ssize(shapes)); ++part) {
    lightest_first.emplace(0, part);
  }
  std::map<std::string, int> part_of;
  for (const auto& [work, key] : largest_first) {
    const auto [load, part] = lightest_first.extract(lightest_first.begin()).value();
    lightest_first.emplace(load + work, part);
    part_of[key] = part;
  }
  std::vector<int> assigned;
  assigned.reserve(shapes.size());
  for (const Shape& shape : shapes) assigned.push_back(part_of.at(problem_key(shape.problem)));
  return assigned;
}

}  // namespace fmha
