#pragma once

#include "reference/reference.hpp"

namespace fmha::reference {

/// What reference.hpp needs to know of one op. Each member does the job of its namesake there.
struct OpReference {
  decltype(&fmha::generate_inputs) generate_inputs;
  decltype(&fmha::sample_rows) sample_rows;
  decltype(&fmha::compute_reference) compute_reference;
  decltype(&fmha::compute_reference_rows) compute_reference_rows;
};

namespace attention {
decltype(fmha::generate_inputs) generate_inputs;
extern const OpReference op;
}  // namespace attention

namespace fused {
decltype(fmha::generate_inputs) generate_inputs;
extern const OpReference op;
}  // namespace fused

}  // namespace fmha::reference
