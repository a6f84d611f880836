#pragma once

#include "device/family.hpp"
#include "tests/emulator/memory.hpp"

namespace fmha::emulator {

/// An emulated kernel that can reach nothing but its dense tensors and its workspace, to the byte,
/// and cannot write its inputs.
class ConfinedKernel : public Kernel {
 public:
  ConfinedKernel(std::unique_ptr<Kernel> kernel, const Problem& problem)
      : kernel_(std::move(kernel)), specs_(tensors_of(problem)) {}

  void launch(const Arguments& arguments) override {
    std::vector mappings{map_global(arguments.workspace, workspace_bytes(), Access::write)};
    for (std::size_t i = 0; i < specs_.size(); ++i) {
      const Access access = specs_[i].role == Role::input ? Access::read : Access::write;
      mappings.push_back(map_global(arguments.tensors[i].data, specs_[i].bytes(), access));
    }
    kernel_->launch(arguments);
  }

  [[nodiscard]] std::int64_t workspace_bytes() const override { return kernel_->workspace_bytes(); }
  [[nodiscard]] CacheCounts tensor_map_counts() const override {
    return kernel_->tensor_map_counts();
  }

 private:
  std::unique_ptr<Kernel> kernel_;
  std::vector<TensorSpec> specs_;
};

}  // namespace fmha::emulator
