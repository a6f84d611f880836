#pragma once

#include "ops/attention/tensors.hpp"
#include "ops/reference.hpp"

namespace fmha::reference::attention {

decltype(fmha::generate_inputs) generate_inputs;
decltype(fmha::draw_edit) draw_edit;

}  // namespace fmha::reference::attention
