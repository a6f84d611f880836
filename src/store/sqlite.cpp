#include "store/sqlite.hpp"

#include <chrono>
#include <system_error>
#include <tuple>
#include <utility>

#include "store/store.hpp"

namespace fmha::sql {
namespace {

// Long enough to wait out the merge of a cluster's results.
constexpr std::chrono::milliseconds lock_patience = std::chrono::minutes(2);

std::string explain(sqlite3* connection, int code) {
  std::string detail = sqlite3_errmsg(connection);
  if (code == SQLITE_READONLY_ROLLBACK) {
    return "a write was interrupted, and undoing it needs write access; open the database once as "
           "a user who has that";
  }
  switch (code & 0xff) {
    case SQLITE_NOTADB:
      return "not an SQLite database; name another file";
    case SQLITE_CORRUPT:
      return "the database is damaged; restore a copy, salvage it with sqlite3's .recover, or name "
             "another file";
    case SQLITE_READONLY:
      return "the database or its folder is read-only; change the permissions, or name another "
             "file";
    case SQLITE_FULL:
      return "the disk is full; free some space and run again (what was stored is kept)";
    case SQLITE_BUSY:
      return "another process keeps the database locked; let it finish, or name another file";
    case SQLITE_CANTOPEN:
    case SQLITE_IOERR: {
      const int error = sqlite3_system_errno(connection);
      return detail + (error == 0 ? "" : " (" + std::generic_category().message(error) + ")") +
             "; check the permissions, free space and quota";
    }
    default:
      return detail;
  }
}

struct Binder {
  sqlite3_stmt* statement;
  int index;

  int operator()(std::monostate) const { return sqlite3_bind_null(statement, index); }
  int operator()(std::int64_t whole) const { return sqlite3_bind_int64(statement, index, whole); }
  int operator()(double real) const { return sqlite3_bind_double(statement, index, real); }
  int operator()(const std::string& text) const {
    return sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_TRANSIENT,
                               SQLITE_UTF8);
  }
};

}  // namespace

Cursor::Cursor(const Database& database, sqlite3_stmt* statement)
    : database_(&database), statement_(statement, sqlite3_reset) {}

bool Cursor::next() {
  const int code = sqlite3_step(statement_.get());
  if (code != SQLITE_ROW && code != SQLITE_DONE) database_->check(code);
  return code == SQLITE_ROW;
}

bool Cursor::is_null(int column) const {
  return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL;
}

std::int64_t Cursor::whole(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

double Cursor::real(int column) const { return sqlite3_column_double(statement_.get(), column); }

std::string Cursor::text(int column) const {
  const auto* begin = sqlite3_column_text(statement_.get(), column);
  return {begin, begin + sqlite3_column_bytes(statement_.get(), column)};
}

Database::Database(const std::filesystem::path& file, int open_flags) : file_(file) {
  // After "./", no name is taken for ":memory:" or a URI.
  connect("." / file, open_flags);
}

Database::Database() { connect(":memory:", SQLITE_OPEN_READWRITE); }

void Database::connect(const std::string& name, int open_flags) {
  sqlite3* connection = nullptr;
  const int code = sqlite3_open_v2(
      name.c_str(), &connection, open_flags | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE, nullptr);
  connection_.reset(connection);
  check(code);
  check(sqlite3_busy_timeout(connection, static_cast<int>(lock_patience.count())));
  // A missing column is an error, not a string; and a file from elsewhere calls no unsafe function.
  check(sqlite3_db_config(connection, SQLITE_DBCONFIG_DQS_DML, 0, nullptr));
  check(sqlite3_db_config(connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr));
}

void Database::move_to_memory() {
  statements_.clear();
  const Connection on_disk = std::move(connection_);
  connect(":memory:", SQLITE_OPEN_READWRITE);
  sqlite3_backup* backup = sqlite3_backup_init(connection_.get(), "main", on_disk.get(), "main");
  if (backup == nullptr) fail(sqlite3_errmsg(connection_.get()));
  const int code = sqlite3_backup_step(backup, -1);
  check(sqlite3_backup_finish(backup));
  if (code != SQLITE_DONE) check(code);
}

sqlite3_stmt* Database::prepared(std::string_view sql) {
  if (const auto found = statements_.find(sql); found != statements_.end()) {
    return found->second.get();
  }
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v3(connection_.get(), sql.data(), static_cast<int>(sql.size()),
                           SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
  statements_.emplace(sql, Statement(statement, sqlite3_finalize));
  return statement;
}

Cursor Database::query(std::string_view sql, const Parameters& parameters) {
  Binder binder{prepared(sql), 1};
  for (const Parameter& parameter : parameters) {
    check(std::visit(binder, parameter));
    ++binder.index;
  }
  return {*this, binder.statement};
}

std::int64_t Database::query_whole(std::string_view sql, const Parameters& parameters) {
  Cursor cursor = query(sql, parameters);
  if (!cursor.next()) check(SQLITE_CORRUPT);
  return cursor.whole(0);
}

std::int64_t Database::execute(std::string_view sql, const Parameters& parameters) {
  std::ignore = query(sql, parameters).next();
  return sqlite3_changes64(connection_.get());
}

void Database::execute_script(const std::string& sql) {
  check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::fail(const std::string& cause) const {
  throw StoreError(file_.string() + ": " + cause);
}

void Database::check(int code) const {
  if (code != SQLITE_OK) fail(explain(connection_.get(), code));
}

Transaction::Transaction(Database& database, Kind kind) : database_(database) {
  // A writer that began as a reader could not wait for the lock, for fear of deadlock.
  database_.execute(kind == Kind::write ? "BEGIN IMMEDIATE" : "BEGIN");
}

Transaction::~Transaction() {
  sqlite3* connection = database_.connection_.get();
  if (sqlite3_get_autocommit(connection) == 0) {
    sqlite3_exec(connection, "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

void Transaction::commit() { database_.execute("COMMIT"); }

}  // namespace fmha::sql
