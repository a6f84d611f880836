#include "tests/fused/trial.hpp"

#include "kernels/families.hpp"
#include "measure/measurer.hpp"
#include "problem/keys.hpp"
#include "tests/support/host_problem.hpp"

namespace fmha::test {

std::vector<FusedCase> fused_cases() {
  const std::string norm = "op=rmsnorm_residual,";
  return {
      {"op=swiglu,rows=1,features=1"},
      {"op=swiglu,rows=5,features=1003,dtype=bf16",
       {{"threads", 64}, {"vector", 8}, {"rows_per_block", 4}}},
      {"op=geglu,rows=5,features=259", {{"vector", 4}, {"rows_per_block", 2}}},
      {"op=geglu,rows=4,features=512,dtype=bf16", {{"vector", 8}}},
      {"op=geglu,gelu=erf,rows=7,features=333", {{"vector", 1}}},
      {"op=geglu,gelu=erf,rows=4,features=1001,dtype=bf16"},
      {norm + "rows=7,features=1,eps=1e-30,dtype=bf16"},
      {norm + "rows=7,features=3584,write_residual=true,dtype=bf16"},
      {norm + "rows=7,features=1004,eps=0.25", {{"threads", 256}, {"rows_per_block", 4}}},
      {norm + "rows=6,features=70,write_residual=true", {{"threads", 64}, {"rows_per_block", 2}}},
      // Too wide for the registers.
      {norm + "rows=6,features=4099,write_residual=true", {{"threads", 64}}},
      {norm + "rows=3,features=8200,dtype=bf16", {{"threads", 128}, {"rows_per_block", 2}}},
  };
}

std::shared_ptr<const Family> fused_family(const std::string& name) {
  for (const auto& family : fused_families()) {
    if (family->name() == name) return family;
  }
  throw std::invalid_argument(name + " is not shipped");
}

std::string failure_of(const std::string& name, const FusedCase& line, Device& device,
                       const DeviceInfo& info, const Loader& load) {
  const auto family = fused_family(name);
  const Problem problem = parse_problem_key(line.shape);
  const Task task{problem, info};
  const Config config = family->complete(task, line.config);
  const std::string where = name + " on " + line.shape + " with " + config_text(config) + ": ";
  if (const auto reason = family->infeasible(task, config)) return where + *reason;

  const std::array hosts{HostProblem(problem, Pattern::normal),
                         HostProblem(problem, Pattern::sharp),
                         HostProblem(problem, Pattern::extreme)};
  std::array answers{hosts[0].answers(), hosts[1].answers(), hosts[2].answers()};
  std::vector<Case> cases;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    Case& inputs = cases.emplace_back(Case{std::string(names(Pattern{})[i])});
    inputs.tensors.assign(hosts[i].tensors().begin(), hosts[i].tensors().end());
    for (auto& [values, tolerance] : answers[i]) {
      inputs.expected.push_back({values.data(), tolerance.data()});
    }
  }
  try {
    Measurer measurer(device, problem, cases, CacheMode::warm, LoadMode::burst);
    LoadedKernel loaded(device, load(*family, task, config));
    measurer.verify(loaded);
    return "";
  } catch (const std::exception& error) {
    return where + error.what();
  }
}

}  // namespace fmha::test
