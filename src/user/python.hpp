// Python kernels, in the worker that python/fmha_worker has started.
#pragma once

#include "user/kernel_file.hpp"

namespace fmha::user {

/// The functions of the interpreter that this process runs in.
struct Interpreter {
  /// JSON for JSON. The reply lasts until the next one.
  const char* (*ask)(const char* request);
  /// `key` tells one set of tensors from another. Gives 1 if the kernel has returned outputs, and
  /// -1 if it has failed.
  int (*launch)(int kernel, void* key, void* const* tensors, void* stream);

  /// Whether no kernel can have left work running, on a thread or a stream of its own.
  [[nodiscard]] bool is_quiet() const;
};

/// Its members throw KernelFailure.
class PythonModule final : public KernelFile {
 public:
  PythonModule(Interpreter python, UserFile file) : python_(python), file_(std::move(file)) {}

  [[nodiscard]] FileFacts facts() const override;
  [[nodiscard]] std::optional<std::string> unsupported(const Task& task) const override;
  [[nodiscard]] std::optional<std::string> infeasible(const Task& task,
                                                      const Config& config) const override;
  [[nodiscard]] std::unique_ptr<Kernel> load(const Task& task, const Config& config) const override;

  /// Makes one call on tensors of its own, which fills the compilers' caches on disk.
  void compile(const Task& task, const Config& config) const;

 private:
  Interpreter python_;
  UserFile file_;
};

}  // namespace fmha::user
