// fmha/db.h for C++17 and later.

#pragma once

#include <fmha/db.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace fmha::db {

using Options = fmha_db_options;
using Shape = fmha_db_shape;

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Valid as long as the Database that gave it.
class Winner {
 public:
  Winner(const fmha_db_winner& winner, bool is_exact) : winner_(&winner), is_exact_(is_exact) {}

  /// False if this is the winner of the nearest tuned shape.
  [[nodiscard]] bool is_exact() const { return is_exact_; }
  [[nodiscard]] std::string_view kernel() const { return winner_->kernel; }
  [[nodiscard]] std::string_view config() const { return winner_->config; }
  [[nodiscard]] std::string_view shape() const { return winner_->shape; }
  [[nodiscard]] double median_us() const { return winner_->median_us; }

  [[nodiscard]] const fmha_db_parameter* begin() const { return winner_->parameters; }
  [[nodiscard]] const fmha_db_parameter* end() const { return begin() + winner_->parameter_count; }

  /// Throws Error if the config has no such parameter.
  [[nodiscard]] std::int64_t at(std::string_view name) const {
    for (const fmha_db_parameter& parameter : *this) {
      if (parameter.name == name) return parameter.value;
    }
    throw Error(std::string(kernel()) + " has no parameter " + std::string(name));
  }

  [[nodiscard]] std::int64_t value_or(const char* name, std::int64_t fallback) const {
    return fmha_db_value_or(winner_, name, fallback);
  }

 private:
  const fmha_db_winner* winner_;
  bool is_exact_;
};

/// Threads may share one. Every failure is an Error.
class Database {
 public:
  explicit Database(const std::string& file, const Options& options = {}) {
    fmha_db_error error;
    db_.reset(fmha_db_open(file.c_str(), &options, &error));
    if (!db_) throw Error(error.message);
  }

  /// Nothing for a miss.
  [[nodiscard]] std::optional<Winner> lookup(const Shape& shape) const {
    return ask(fmha_db_lookup, shape);
  }
  [[nodiscard]] std::optional<Winner> lookup_or_fallback(const Shape& shape) const {
    return ask(fmha_db_lookup_or_fallback, shape);
  }

 private:
  std::optional<Winner> ask(decltype(fmha_db_lookup)* look_up, const Shape& shape) const {
    const fmha_db_winner* winner = nullptr;
    fmha_db_error error;
    const fmha_db_status status = look_up(db_.get(), &shape, &winner, &error);
    if (status == FMHA_DB_ERROR) throw Error(error.message);
    if (status == FMHA_DB_MISS) return std::nullopt;
    return Winner(*winner, status == FMHA_DB_EXACT);
  }

  std::unique_ptr<fmha_db, void (*)(fmha_db*)> db_{nullptr, fmha_db_close};
};

}  // namespace fmha::db
