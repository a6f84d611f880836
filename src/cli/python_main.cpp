// fmha-worker.so: the programs' worker, as python/fmha_worker loads it.

#include "kernels/families.hpp"
#include "worker/server.hpp"

using fmha::user::Interpreter;

extern "C" void fmha_worker_serve(decltype(Interpreter::ask) ask,
                                  decltype(Interpreter::launch) launch) {
  fmha::serve(fmha::channel_to_parent(), fmha::shipped_families(), Interpreter{ask, launch});
}
