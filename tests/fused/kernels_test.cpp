// The fused kernels without a GPU: on the CPU, under the lane emulator, and through the compilers.

#include <dlfcn.h>

#include "device/backends.hpp"
#include "kernels/fused/gpu/blocks.hpp"
#include "problem/keys.hpp"
#include "tests/cpu/each_target.hpp"
#include "tests/emulator/confined_kernel.hpp"
#include "tests/emulator/entry.hpp"
#include "tests/emulator/host_compiler.hpp"
#include "tests/emulator/lanes.hpp"
#include "tests/fused/trial.hpp"

namespace fmha::test {
namespace {

using testing::IsSubstring;

class FusedOnCpu : public EachTarget {};
INSTANTIATE_TEST_SUITE_P(, FusedOnCpu, EachTarget::targets(), EachTarget::name);

TEST_P(FusedOnCpu, BothFormsAgreeWithTheReference) {
  const Loader load = [](const Family& family, const Task& task, const Config& config) {
    return family.load(task, config, "");
  };
  for (const FusedCase& line : fused_cases()) {
    for (const Config& config : {Config{}, Config{{"block", 64}}}) {
      for (const char* family : {"cpu/fused", "cpu/separate"}) {
        EXPECT_EQ(failure_of(family, {line.shape, config}, *device_, device_->info(), load), "");
      }
    }
  }
}

/// Runs a program's kernels in waves of 64 lanes, as AMD's CDNA does.
class InWavesOf64 : public Kernel {
 public:
  InWavesOf64(const Problem& problem, const Config& config, const std::string& library)
      : problem_(problem),
        launches_(fused::launches_of(problem, config)),
        library_(dlopen(library.c_str(), RTLD_NOW), dlclose) {
    if (!library_) throw std::runtime_error(dlerror());
  }

  void launch(const Arguments& arguments) override {
    const fused::Operands operands = fused::operands_of(problem_, arguments.tensors);
    const void* const parameter = &operands;
    for (const auto& [kernel, grid] : launches_) {
      const auto* const entry = static_cast<const emulator::Entry*>(
          dlsym(library_.get(), (std::string("emulated_") + kernel).c_str()));
      emulator::run({grid.blocks, grid.threads, 64, 0, 128}, [&] { entry->call(&parameter); });
    }
  }

 private:
  Problem problem_;
  std::vector<fused::Launch> launches_;
  std::unique_ptr<void, int (*)(void*)> library_;
};

/// A piece of a kernel's source, and what takes its place.
struct Mutation {
  std::string right;
  std::string wrong;
};

std::string emulated_failure(const std::string& name, const FusedCase& line,
                             const Mutation& mutation = {}) {
  // Once it is loaded, it answers to the driver's name, even on a machine with a real driver.
  if (dlopen(FMHA_EMULATED_DRIVER, RTLD_NOW | RTLD_GLOBAL) == nullptr) return dlerror();
  const bool is_cuda = name.starts_with("cuda/");
  const Loader load = [&](const Family& family, const Task& task, const Config& config) {
    Program program = family.program(task, config).value_or(Program{{{}}});
    // Both vendors' programs are then the same, and are compiled once.
    program.target.clear();
    for (SourceFile& file : program.files) {
      const std::size_t at = file.text.find(mutation.right);
      if (at != std::string::npos) file.text.replace(at, mutation.right.size(), mutation.wrong);
    }
    const std::string image =
        emulator::compile_for_host(program, {"gpu/isa/", "tests/fused/host_isa.hpp"});
    return std::make_unique<emulator::ConfinedKernel>(
        is_cuda ? family.load(task, config, image)
                : std::make_unique<InWavesOf64>(task.problem, config, image),
        task.problem);
  };
  const DeviceInfo info = find_architecture(is_cuda ? "sm_90" : "gfx942");
  return failure_of(name, line, *open_cpu_device(), info, load);
}

TEST(FusedEmulated, BothFormsAgreeWithTheReferenceForBothVendors) {
  for (const FusedCase& line : fused_cases()) {
    for (const char* family : {"cuda/fused", "cuda/separate", "hip/fused", "hip/separate"}) {
      EXPECT_EQ(emulated_failure(family, line), "");
    }
  }
}

TEST(FusedEmulated, TheChecksCatchSmallMistakes) {
  const FusedCase norm{"op=rmsnorm_residual,rows=6,features=1027,dtype=bf16"};
  const FusedCase gelu{"op=geglu,rows=1,features=259,dtype=bf16"};
  for (const auto& [line, mutation] : {
           std::pair{norm, Mutation{" + p_.eps", " + 2 * p_.eps"}},
           {norm, {"isa::sync_block();", ""}},
           {norm, {"i < steps; ++i) squares", "i < FEATURES / stride; ++i) squares"}},
           {gelu, {"step == Step::gelu_erf", "true"}},
           {gelu, {"(elements & (VECTOR - 1))", "0"}},
       }) {
    EXPECT_PRED_FORMAT2(IsSubstring, " inputs o[", emulated_failure("cuda/fused", line, mutation))
        << mutation.right;
  }
}

class FusedCompiled : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, FusedCompiled, testing::Values("sm_80", "sm_90", "gfx942", "gfx1100"),
                         [](const auto& info) { return info.param; });

TEST_P(FusedCompiled, KernelsMoveSixteenBytesAtATimeAndDoNotSpill) {
  const DeviceInfo device = find_architecture(GetParam());
  try {
    static_cast<void>(compiler_version(device.kind));
  } catch (const MissingLibrary& error) {
    if (std::getenv("CI") != nullptr) FAIL() << error.what();
    GTEST_SKIP() << error.what();
  }
  const std::string wide_load = device.kind == DeviceKind::cuda ? "ld.global.v4"
                                : GetParam() == "gfx942"        ? "global_load_dwordx4"
                                                                : "global_load_b128";
  const std::string norm = "op=rmsnorm_residual,rows=64,features=16384,write_residual=true";
  const Config narrow_rows{{"threads", 64}, {"rows_per_block", 4}};
  for (const auto& [form, shape, given] :
       {std::tuple<const char*, std::string, Config>{
            "/fused", norm + ",dtype=bf16", {{"threads", 1024}}},
        {"/fused", "op=geglu,gelu=erf,rows=8192,features=14336", {}},
        {"/separate", "op=swiglu,rows=8192,features=14336,dtype=bf16", narrow_rows}}) {
    const auto family = fused_family(std::string(name_of(device.kind)) + form);
    const Problem problem = parse_problem_key(shape);
    const Task task{problem, device};
    const Binary binary = compile_for(
        device.kind, family->program(task, family->complete(task, given)).value_or(Program{{{}}}));
    const Resources resources = resources_of(device.kind, binary);
    EXPECT_GT(resources.registers, 0) << shape;
    EXPECT_EQ(resources.spill_bytes, 0) << shape;
    EXPECT_EQ(binary.assembly.find("ld.local"), std::string::npos) << shape;
    EXPECT_PRED_FORMAT2(IsSubstring, wide_load, binary.assembly) << shape;
  }
}

TEST(FusedFamilies, SayWhyTheyRefuseAConfigOrAShape) {
  const DeviceInfo device = find_architecture("sm_90");
  const auto family = fused_family("cuda/separate");
  const auto reason = [&](const std::string& shape, const Config& config) {
    const Problem problem = parse_problem_key(shape);
    const Task task{problem, device};
    if (const auto unsupported = family->unsupported(task)) return *unsupported;
    return family->infeasible(task, family->complete(task, config)).value_or("");
  };
  const std::string norm = "op=rmsnorm_residual,features=8,rows=";
  EXPECT_EQ(reason(norm + "1", {{"vector", 0}}), "vector (0) must be a power of two from 1 to 8");
  EXPECT_EQ(reason(norm + "1", {{"rows_per_block", INT64_MAX}}),
            "rows_per_block (9223372036854775807) must be a power of two from 1 to 8");
  EXPECT_EQ(reason(norm + "1", {{"first_threads", 96}}),
            "first_threads (96) must be a power of two from 32 to 1024");
  EXPECT_EQ(reason(norm + "1", {{"threads", 64}, {"rows_per_block", 4}}),
            "threads / rows_per_block (16) must be 32 or more");
  EXPECT_EQ(reason(norm + "1000000000", {}),
            "rows: 250000000 blocks of 128 threads are 2^32 threads or more");
  EXPECT_EQ(reason("heads=1,seqlen_q=1,head_dim=64", {}),
            "op must be swiglu, geglu or rmsnorm_residual");
}

}  // namespace
}  // namespace fmha::test
