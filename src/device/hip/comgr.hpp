#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "device/shared_library.hpp"

namespace fmha::hip {

/// AMD's code object manager: the library that holds the compiler behind hipRTC.
class Comgr {
 public:
  /// Opens the one in hipRTC's folder. Throws MissingLibrary.
  explicit Comgr(const std::string& folder);

  [[nodiscard]] const std::string& path() const { return library_.path(); }
  [[nodiscard]] bool knows(const std::string& target) const;
  /// The functions of a code object, an instruction a line, each with its address.
  [[nodiscard]] std::string disassemble(std::string_view image, const std::string& target) const;

 private:
  using Disassembler = std::uint64_t;
  using Read = std::uint64_t (*)(std::uint64_t from, char* to, std::uint64_t size, void* user);
  using Print = void (*)(const char* instruction, void* user);
  using Annotate = void (*)(std::uint64_t address, void* user);

  SharedLibrary library_;
  int (*isa_count_)(std::size_t*) = library_["amd_comgr_get_isa_count"];
  int (*isa_name_)(std::size_t, const char**) = library_["amd_comgr_get_isa_name"];
  int (*create_)(const char*, Read, Print, Annotate,
                 Disassembler*) = library_["amd_comgr_create_disassembly_info"];
  int (*destroy_)(Disassembler) = library_["amd_comgr_destroy_disassembly_info"];
  int (*decode_)(Disassembler, std::uint64_t, void*,
                 std::uint64_t*) = library_["amd_comgr_disassemble_instruction"];
};

}  // namespace fmha::hip
