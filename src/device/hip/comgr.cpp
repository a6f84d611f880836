#include "device/hip/comgr.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <cstring>
#include <vector>

namespace fmha::hip {
namespace {

std::string isa_of(const std::string& target) { return "amdgcn-amd-amdhsa--" + target; }

template <typename Record>
Record record_at(std::string_view image, std::size_t offset) {
  Record record{};
  image.copy(reinterpret_cast<char*>(&record), sizeof(record), offset);
  return record;
}

struct Symbol {
  std::string name;
  std::string_view code;
};

std::vector<Symbol> functions_in(std::string_view image) {
  if (!image.starts_with(ELFMAG)) return {};
  const auto header = record_at<Elf64_Ehdr>(image, 0);
  const auto section = [&](std::size_t index) {
    return record_at<Elf64_Shdr>(image, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  std::vector<Symbol> functions;
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr table = section(index);
    if (table.sh_type != SHT_SYMTAB) continue;
    for (std::size_t at = 0; at < table.sh_size; at += sizeof(Elf64_Sym)) {
      const auto symbol = record_at<Elf64_Sym>(image, table.sh_offset + at);
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      const Elf64_Shdr text = section(symbol.st_shndx);
      const std::string_view name = image.substr(section(table.sh_link).sh_offset + symbol.st_name);
      functions.push_back(
          {std::string(name.substr(0, name.find('\0'))),
           image.substr(text.sh_offset + symbol.st_value - text.sh_addr, symbol.st_size)});
    }
  }
  return functions;
}

struct Listing {
  std::string_view code;
  std::string text;
};

}  // namespace

Comgr::Comgr(const std::string& folder)
    : library_({folder + "/libamd_comgr.so.3", folder + "/libamd_comgr.so.2",
                folder + "/libamd_comgr.so", "libamd_comgr.so.3", "libamd_comgr.so.2"},
               "hipRTC needs ROCm's comgr library: install it") {}

bool Comgr::knows(const std::string& target) const {
  std::size_t count = 0;
  isa_count_(&count);
  for (std::size_t i = 0; i < count; ++i) {
    const char* name = nullptr;
    if (isa_name_(i, &name) == 0 && name == isa_of(target)) return true;
  }
  return false;
}

std::string Comgr::disassemble(std::string_view image, const std::string& target) const {
  const std::vector<Symbol> functions = functions_in(image);
  const Read read = [](std::uint64_t from, char* to, std::uint64_t size, void* user) {
    const std::string_view code = static_cast<Listing*>(user)->code;
    return std::uint64_t{from < code.size() ? code.copy(to, size, from) : 0};
  };
  const Print print = [](const char* line, void* user) {
    static_cast<Listing*>(user)->text += line;
  };
  const Annotate annotate = [](std::uint64_t address, void* user) {
    static_cast<Listing*>(user)->text += fmt::format("  ; to {:05x}", address);
  };
  Disassembler disassembler = 0;
  if (create_(isa_of(target).c_str(), read, print, annotate, &disassembler) != 0) return "";
  Listing listing;
  for (const auto& [name, code] : functions) {
    listing.code = code;
    listing.text += name + ":\n";
    std::uint64_t size = 0;
    for (std::uint64_t at = 0; at < code.size(); at += size) {
      listing.text += fmt::format("{:05x}", at);
      if (decode_(disassembler, at, &listing, &size) != 0) size = sizeof(std::uint32_t);
      listing.text += '\n';
    }
  }
  destroy_(disassembler);
  return listing.text;
}

}  // namespace fmha::hip
