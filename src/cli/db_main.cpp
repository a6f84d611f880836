#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/db_commands.hpp"

namespace {

using fmha::Format;

constexpr int bad_input = 2;

CLI::App* add_command(CLI::App& app, const std::string& name, const std::string& description,
                      std::string& db) {
  CLI::App* command = app.add_subcommand(name, description);
  command->add_option("--db", db, "The database")
      ->type_name("FILE")
      ->envname("FMHA_DB")
      ->capture_default_str();
  return command;
}

/// The first of the choices is the default.
void add_format(CLI::App& command, std::string& format, const std::vector<std::string>& choices) {
  format = choices.front();
  command.add_option("--format", format, "How to print the results")
      ->transform(CLI::IsMember(choices, CLI::ignore_case))
      ->capture_default_str();
}

Format format_named(const std::string& name) {
  return fmha::from_name<Format>(name).value_or(Format::table);
}

int run(int argc, char** argv) {
  CLI::App app("Look up, export and merge tuned configs. Needs no GPU.", "fmha-db");
  app.require_subcommand(1);
  std::string db = "fmha.db";

  fmha::cli::QueryOptions wanted;
  std::string query_format;
  CLI::App* query =
      add_command(app, "query", "Print the winner for a shape, else for the nearest one", db);
  query->add_option("--shape", wanted.shape, "The shape")->type_name("k=v,k=v")->required();
  query->add_option("--device-name", wanted.device_name, "The device, or words of its name");
  query->add_option("--kernel", wanted.kernel, "The winner of this family, not the overall one");
  query->add_flag("--flush-cache", wanted.flush_cache, "The cold-cache winner, else the warm one");
  query->add_flag("--sustained", wanted.sustained, "The winner under sustained load");
  add_format(*query, query_format, {"table", "json", "csv", "markdown"});

  std::string export_format;
  CLI::App* exporter = add_command(app, "export", "Print the winners of every shape", db);
  add_format(*exporter, export_format, {"json", "csv"});

  std::vector<std::string> sources;
  add_command(app, "merge", "Add other results to the database, in one transaction", db)
      ->add_option("from", sources, "Databases, or exported JSON")
      ->type_name("FILE")
      ->required();

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : bad_input;
  }
  if (query->parsed()) return fmha::cli::query_winner(db, wanted, format_named(query_format));
  if (exporter->parsed()) return fmha::cli::export_winners(db, format_named(export_format));
  return fmha::cli::merge_files(db, sources);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "fmha-db: " << error.what() << "\n";
    return bad_input;
  }
}
