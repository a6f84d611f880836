#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

namespace mu {
class Parser;
}

namespace fmha::user {

/// Arithmetic on named numbers, as written on a line of a file.
struct Expression {
  std::string text;
  int line = 0;

  [[nodiscard]] bool mentions(const std::string& name) const;
};

using Names = std::map<std::string, double>;

/// Evaluates expressions over names that are in lower case. All throw Refusal.
class Calculator {
 public:
  explicit Calculator(Names names);
  ~Calculator();

  /// For faults of syntax and unknown names only.
  void check(const Expression& expression);
  [[nodiscard]] double real(const Expression& expression);
  [[nodiscard]] std::int64_t whole(const Expression& expression, std::int64_t least = INT64_MIN,
                                   std::int64_t most = INT64_MAX);
  /// "tile_m * 2 <= units, where tile_m=128, units=132"
  [[nodiscard]] std::string describe(const Expression& expression) const;

 private:
  double evaluate(const Expression& expression);

  Names names_;
  std::unique_ptr<mu::Parser> parser_;
};

[[nodiscard]] bool is_function_name(const std::string& name);

}  // namespace fmha::user
