#pragma once

#include "device/family.hpp"
#include "user/python.hpp"
#include "worker/process.hpp"

namespace fmha {

/// The life of a worker process: answers requests until its parent closes the channel.
void serve(const Channel& parent, const Families& families,
           const std::optional<user::Interpreter>& python = {});

}  // namespace fmha
