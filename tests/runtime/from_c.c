/* The header as a C99 program uses it. */
#include "fmha/attention.h"

/* Two keys with equal scores: o is the mean of the two rows of v. */
fmha_status mean_of_two_rows(const uint16_t v[16], uint16_t o[8]) {
  static const uint16_t zeros[16];
  const fmha_problem problem = {
      .size = sizeof problem, .heads = 1, .seqlen_q = 1, .seqlen_k = 2, .head_dim = 8};
  const fmha_tensors tensors = {.size = sizeof tensors,
                                .q = zeros,
                                .k = zeros,
                                .v = v,
                                .o = o,
                                .k_strides = {.position = 8},
                                .v_strides = {.position = 8}};
  fmha_plan* plan;
  fmha_status status = fmha_plan_create(&problem, NULL, &plan);
  if (status == FMHA_OK) status = fmha_plan_run(plan, &tensors, NULL);
  fmha_plan_destroy(plan);
  return status;
}
