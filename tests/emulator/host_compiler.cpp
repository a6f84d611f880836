#include "tests/emulator/host_compiler.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "device/compile_cache.hpp"
#include "problem/text.hpp"
#include "tests/support/scratch.hpp"

namespace fmha::emulator {
namespace {

namespace fs = std::filesystem;

SourceFile project_file(std::string_view name) {
  std::ostringstream text;
  text << std::ifstream(fs::path(FMHA_SOURCE_DIR) / name).rdbuf();
  return {std::string(name), text.str()};
}

/// Exports each kernel. It goes by lines that start `namespace <name> {` and
/// `FMHA_KERNEL(<bounds>) <kernel>(`.
std::string exports_of(std::string_view source) {
  constexpr std::string_view scope = "namespace ";
  constexpr std::string_view kernel = "FMHA_KERNEL(";
  std::string exports;
  for (std::string_view line : split(source, '\n')) {
    if (line.starts_with(scope) && line.ends_with(" {") && line != "namespace {") {
      exports += fmt::format("using {};\n", line.substr(0, line.size() - 2));
    } else if (line.starts_with(kernel)) {
      line = source.substr(line.data() - source.data() + kernel.size());
      std::size_t end = 0;
      for (int depth = 1; depth > 0; ++end) depth += (line.at(end) == '(') - (line[end] == ')');
      exports += fmt::format("FMHA_EXPORT_KERNEL({}, {})\n",
                             line.substr(end, line.find('(', end) - end), line.substr(0, end - 1));
    }
  }
  return exports;
}

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

void build_library(const Program& program, const fs::path& library) {
  const test::Scratch scratch;
  for (const SourceFile& file : program.files) {
    fs::create_directories(fs::path(scratch.path(file.name)).parent_path());
    scratch.write(file.name, file.text);
  }
  // Another test may be building the same library.
  const std::string partial = fmt::format("{}.{}", library.string(), getpid());
  std::string command =
      fmt::format("cd {} && {}", shell_word(scratch.path("")), shell_word(FMHA_HOST_COMPILER));
  for (const std::string& option : program.options) command += " " + shell_word(option);
  command += fmt::format(" main.cpp -o {} 2>log", shell_word(partial));
  if (std::system(command.c_str()) != 0) throw CompileError(scratch.read("log"));
  fs::rename(partial, library);
}

}  // namespace

std::string compile_for_host(Program program, const InstructionSet& instructions) {
  for (SourceFile& file : program.files) {
    if (file.name.starts_with(instructions.replaced_folder)) file.text.clear();
  }
  const SourceFile entry = project_file("tests/emulator/entry.hpp");
  const SourceFile wrappers = project_file(instructions.header);
  const SourceFile& kernel = program.files.front();
  const std::string main =
      fmt::format("#include \"{}\"\n#include \"{}\"\n#include \"{}\"\n{}", entry.name,
                  wrappers.name, kernel.name, exports_of(kernel.text));
  program.files.insert(program.files.end(), {entry, wrappers, {"main.cpp", main}});
  // On test shapes, optimising takes longer than it saves.
  program.options.insert(program.options.end(), {"-std=c++20", "-O0", "-I.", "-pipe", "-shared",
                                                 "-fPIC", "-nostdlib", "-fvisibility=hidden"});

  const fs::path folder = FMHA_EMULATED_KERNELS_DIR;
  const fs::path library = folder / (CompileCache::key(program, FMHA_HOST_COMPILER) + ".so");
  fs::create_directories(folder);
  if (!fs::exists(library)) build_library(program, library);
  return library;
}

}  // namespace fmha::emulator
