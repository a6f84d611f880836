#include "store/schema.hpp"

#include <string>

#include "problem/embedded.hpp"
#include "store/store.hpp"

namespace fmha {

/// The file at index N takes a database from version N to version N + 1.
std::span<const EmbeddedFile> schema_files();

namespace sql {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t application_id = 0x464d4841;  // "FMHA"

std::int64_t newest_version() { return std::ssize(schema_files()); }

/// SQLite says only "unable to open database file" for most of these.
void check_path(const fs::path& file, bool must_exist) {
  if (file.empty()) throw StoreError("the database's name is empty; name a file");
  const auto fail = [&](const std::string& cause) {
    throw StoreError(file.string() + ": " + cause);
  };
  std::error_code error;
  const fs::file_type type = fs::status(file, error).type();
  if (type == fs::file_type::not_found) {
    if (must_exist) fail("no such file; fmha-tune makes a database");
    if (file.has_parent_path() && !fs::is_directory(file.parent_path(), error)) {
      fail("the folder " + file.parent_path().string() + " does not exist; create it");
    }
  } else if (error) {
    fail(error.message());
  } else if (type != fs::file_type::regular) {
    fail("a folder or a device, not a database; name a file");
  } else if (fs::file_size(file, error) == 1) {
    // SQLite would take it for an empty database, and overwrite it.
    fail("not an SQLite database; name another file");
  }
}

/// 0 for a database with nothing in it. Needs a transaction, as another process may be creating it.
std::int64_t checked_version(Database& database) {
  const std::int64_t id = database.query_whole("PRAGMA application_id");
  const std::int64_t version = database.query_whole("PRAGMA user_version");
  const bool is_empty = database.query_whole("SELECT count(*) FROM sqlite_schema") == 0;
  if (id == 0 && version == 0 && is_empty) return 0;
  if (id != application_id || version < 1) {
    database.fail("an SQLite database of another program; name another file");
  }
  if (version > newest_version()) {
    database.fail("a newer release wrote this database (schema version " + std::to_string(version) +
                  "; this one reads up to " + std::to_string(newest_version()) +
                  "); upgrade, or name another file");
  }
  return version;
}

void migrate(Database& database) {
  Transaction transaction(database, Transaction::Kind::write);
  const std::int64_t version = checked_version(database);
  for (const EmbeddedFile& step : schema_files().subspan(version)) {
    database.execute_script(std::string(step.text));
  }
  // Written even when it is so already, and then rolled back: only a write shows a read-only
  // folder.
  database.execute_script("PRAGMA application_id = " + std::to_string(application_id) +
                          "; PRAGMA user_version = " + std::to_string(newest_version()));
  if (version < newest_version()) transaction.commit();
}

bool is_current(Database& database) {
  const Transaction snapshot(database, Transaction::Kind::read);
  return checked_version(database) == newest_version();
}

}  // namespace

Database open_writable(const fs::path& file) {
  check_path(file, false);
  // The journal stays in its default, rollback mode: WAL cannot be read in a read-only folder.
  Database database(file, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  database.execute_script("PRAGMA synchronous = NORMAL");
  migrate(database);
  return database;
}

Database open_readable(const fs::path& file) {
  check_path(file, true);
  // With write access, where there is any, SQLite can undo what a killed writer left half done.
  Database database(file, SQLITE_OPEN_READWRITE);
  if (!is_current(database)) {
    database.move_to_memory();
    migrate(database);
  }
  database.execute_script("PRAGMA query_only = true");
  return database;
}

Database open_in_memory() {
  Database database;
  migrate(database);
  return database;
}

}  // namespace sql
}  // namespace fmha
