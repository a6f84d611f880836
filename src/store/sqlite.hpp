#pragma once

// Owners of SQLite's handles. Every failure is a StoreError that names the file.

#include <sqlite3.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace fmha::sql {

using Parameter = std::variant<std::monostate, std::int64_t, double, std::string>;
using Parameters = std::vector<Parameter>;

class Database;

/// The rows of a statement that is running. It holds a lock on the file while it lives.
class Cursor {
 public:
  /// Moves to the next row; false if there is none.
  [[nodiscard]] bool next();
  [[nodiscard]] bool is_null(int column) const;
  [[nodiscard]] std::int64_t whole(int column) const;
  [[nodiscard]] double real(int column) const;
  [[nodiscard]] std::string text(int column) const;

 private:
  friend class Database;
  Cursor(const Database& database, sqlite3_stmt* statement);

  const Database* database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;  ///< Reset, not freed.
};

/// One connection, for one thread at a time.
class Database {
 public:
  Database(const std::filesystem::path& file, int open_flags);
  /// In memory.
  Database();

  /// Statements are prepared once and kept, so one text can have only one cursor at a time.
  [[nodiscard]] Cursor query(std::string_view sql, const Parameters& parameters = {});
  /// The first column of the first row, which must exist.
  [[nodiscard]] std::int64_t query_whole(std::string_view sql, const Parameters& parameters = {});
  /// Returns the number of rows changed.
  std::int64_t execute(std::string_view sql, const Parameters& parameters = {});
  void execute_script(const std::string& sql);

  /// Goes on with a copy in memory, and leaves the file alone.
  void move_to_memory();

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  [[noreturn]] void fail(const std::string& cause) const;

 private:
  friend class Cursor;
  friend class Transaction;
  using Connection = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  void connect(const std::string& name, int open_flags);
  void check(int code) const;
  [[nodiscard]] sqlite3_stmt* prepared(std::string_view sql);

  std::filesystem::path file_;
  Connection connection_{nullptr, sqlite3_close_v2};
  std::map<std::string, Statement, std::less<>> statements_;
};

/// Rolls back unless committed.
class Transaction {
 public:
  enum class Kind { read, write };

  Transaction(Database& database, Kind kind);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit();

 private:
  Database& database_;
};

}  // namespace fmha::sql
