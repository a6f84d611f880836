#pragma once

#include <memory>

#include "device/program.hpp"
#include "device/shared_library.hpp"

namespace fmha::gpu {

/// What NVRTC and hipRTC have in common: the same calls, under another prefix.
struct Rtc {
  std::string prefix;  ///< "nvrtc"
  SharedLibrary library;

  const char* (*error_string)(int) = find("GetErrorString");
  int (*create)(void**, const char*, const char*, int, const char* const*,
                const char* const*) = find("CreateProgram");
  int (*destroy)(void**) = find("DestroyProgram");
  int (*compile)(void*, int, const char* const*) = find("CompileProgram");

  [[nodiscard]] SharedLibrary::Symbol find(const std::string& name) const {
    return library[(prefix + name).c_str()];
  }
};

/// A program that has been compiled.
class Compilation {
 public:
  /// `options` go before the program's own. Throws CompileError.
  Compilation(const Rtc& rtc, const Program& program, std::vector<std::string> options);

  /// What the compiler's Get<output> and Get<output>Size give.
  [[nodiscard]] std::string bytes(const std::string& output) const;
  [[nodiscard]] std::string text(const std::string& output) const;
  [[nodiscard]] std::string log() const { return text("ProgramLog"); }
  /// bytes(), then the symbol of the program's entry if it has one. A loader stops before that.
  [[nodiscard]] std::string image(const std::string& output) const;

 private:
  const Rtc& rtc_;
  std::string entry_;
  std::shared_ptr<void> handle_;
};

/// The symbol of a program's entry, from its image.
[[nodiscard]] std::string entry_symbol(std::string_view image);

/// Calls `compile` unless the compile cache, in its default folder, has its result.
[[nodiscard]] Binary compile_cached(const Program& program, const std::string& compiler_version,
                                    Binary (*compile)(const Program&));

}  // namespace fmha::gpu
