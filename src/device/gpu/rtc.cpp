#include "device/gpu/rtc.hpp"

#include "device/compile_cache.hpp"

namespace fmha::gpu {

Compilation::Compilation(const Rtc& rtc, const Program& program, std::vector<std::string> options)
    : rtc_(rtc), entry_(program.entry) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const SourceFile& file : program.files) {
    names.push_back(file.name.c_str());
    texts.push_back(file.text.c_str());
  }
  void* handle = nullptr;
  int error = rtc.create(&handle, texts[0], names[0], static_cast<int>(names.size()) - 1,
                         texts.data() + 1, names.data() + 1);
  if (error != 0) throw CompileError(rtc.error_string(error));
  handle_.reset(handle, [destroy = rtc.destroy](void* owned) { destroy(&owned); });
  if (!entry_.empty()) {
    int (*const add_name)(void*, const char*) = rtc.find("AddNameExpression");
    add_name(handle, entry_.c_str());
  }

  options.insert(options.end(), program.options.begin(), program.options.end());
  std::vector<const char*> words;
  words.reserve(options.size());
  for (const std::string& option : options) words.push_back(option.c_str());
  error = rtc.compile(handle, static_cast<int>(words.size()), words.data());
  if (error == 0) return;
  const std::string message = log();
  throw CompileError(message.empty() ? rtc.error_string(error) : message);
}

std::string Compilation::bytes(const std::string& output) const {
  int (*const get_size)(void*, std::size_t*) = rtc_.find("Get" + output + "Size");
  int (*const get)(void*, char*) = rtc_.find("Get" + output);
  std::size_t size = 0;
  get_size(handle_.get(), &size);
  std::string bytes(size, '\0');
  if (size > 0) get(handle_.get(), bytes.data());
  return bytes;
}

std::string Compilation::text(const std::string& output) const {
  std::string text = bytes(output);
  if (text.ends_with('\0')) text.pop_back();
  return text;
}

std::string Compilation::image(const std::string& output) const {
  if (entry_.empty()) return bytes(output);
  int (*const get_symbol)(void*, const char*, const char**) = rtc_.find("GetLoweredName");
  const char* symbol = nullptr;
  if (get_symbol(handle_.get(), entry_.c_str(), &symbol) != 0 || symbol == nullptr) {
    throw CompileError(entry_ + " is not a __global__ function");
  }
  return bytes(output) + '\0' + symbol;
}

std::string entry_symbol(std::string_view image) {
  return std::string(image.substr(image.rfind('\0') + 1));
}

Binary compile_cached(const Program& program, const std::string& compiler_version,
                      Binary (*compile)(const Program&)) {
  const CompileCache cache(CompileCache::default_folder());
  const std::string key = CompileCache::key(program, compiler_version);
  if (std::optional<Binary> cached = cache.find(key)) return *std::move(cached);
  Binary binary = compile(program);
  cache.store(key, binary);
  return binary;
}

}  // namespace fmha::gpu
