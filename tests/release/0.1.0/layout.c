/* Prints where the headers put each released member, and the value of each constant. */
#include <fmha/attention.h>
#include <fmha/plugin.h>
#include <stdio.h>

#define MEMBER(type, name) \
  printf(#type "." #name " %zu %zu\n", offsetof(type, name), sizeof(((type*)0)->name))
#define VALUE(expression) printf(#expression " %ld\n", (long)(expression))

/* These compile only while the functions keep their types. */
fmha_status (*create)(const fmha_problem*, const fmha_options*, fmha_plan**) = fmha_plan_create;
fmha_status (*run)(fmha_plan*, const fmha_tensors*, void*) = fmha_plan_run;
const char* (*describe)(const fmha_plan*) = fmha_plan_describe;
void (*destroy)(fmha_plan*) = fmha_plan_destroy;
const char* (*last_error)(void) = fmha_last_error;
fmha_db* (*db_open)(const char*, const fmha_db_options*, fmha_db_error*) = fmha_db_open;
void (*db_close)(fmha_db*) = fmha_db_close;
fmha_db_status (*db_lookup)(fmha_db*, const fmha_db_shape*, const fmha_db_winner**,
                            fmha_db_error*) = fmha_db_lookup;
int64_t (*db_value_or)(const fmha_db_winner*, const char*, int64_t) = fmha_db_value_or;

int main(void) {
  MEMBER(fmha_problem, size);
  MEMBER(fmha_problem, dtype);
  MEMBER(fmha_problem, mask);
  MEMBER(fmha_problem, layout);
  MEMBER(fmha_problem, sinks);
  MEMBER(fmha_problem, batch);
  MEMBER(fmha_problem, heads);
  MEMBER(fmha_problem, kv_heads);
  MEMBER(fmha_problem, seqlen_q);
  MEMBER(fmha_problem, seqlen_k);
  MEMBER(fmha_problem, head_dim);
  MEMBER(fmha_problem, head_dim_v);
  MEMBER(fmha_problem, window);
  MEMBER(fmha_problem, scale);
  MEMBER(fmha_problem, softcap);
  MEMBER(fmha_problem, page_size);
  MEMBER(fmha_problem, ragged);
  MEMBER(fmha_problem, lse);

  MEMBER(fmha_options, size);
  MEMBER(fmha_options, device);
  MEMBER(fmha_options, device_index);
  MEMBER(fmha_options, database);
  MEMBER(fmha_options, kernel);
  MEMBER(fmha_options, flush_cache);
  MEMBER(fmha_options, sustained);

  MEMBER(fmha_strides, batch);
  MEMBER(fmha_strides, head);
  MEMBER(fmha_strides, position);

  MEMBER(fmha_tensors, size);
  MEMBER(fmha_tensors, q);
  MEMBER(fmha_tensors, k);
  MEMBER(fmha_tensors, v);
  MEMBER(fmha_tensors, o);
  MEMBER(fmha_tensors, q_strides);
  MEMBER(fmha_tensors, k_strides);
  MEMBER(fmha_tensors, v_strides);
  MEMBER(fmha_tensors, o_strides);
  MEMBER(fmha_tensors, sinks);
  MEMBER(fmha_tensors, lse);
  MEMBER(fmha_tensors, seqlens_q);
  MEMBER(fmha_tensors, seqlens_k);
  MEMBER(fmha_tensors, page_table);
  MEMBER(fmha_tensors, page_table_stride);
  MEMBER(fmha_tensors, pages);

  MEMBER(fmha_db_options, device);
  MEMBER(fmha_db_options, kernel);
  MEMBER(fmha_db_options, flush_cache);
  MEMBER(fmha_db_options, sustained);

  MEMBER(fmha_db_shape, op);
  MEMBER(fmha_db_shape, batch);
  MEMBER(fmha_db_shape, heads);
  MEMBER(fmha_db_shape, kv_heads);
  MEMBER(fmha_db_shape, seqlen_q);
  MEMBER(fmha_db_shape, seqlen_k);
  MEMBER(fmha_db_shape, head_dim);
  MEMBER(fmha_db_shape, head_dim_v);
  MEMBER(fmha_db_shape, dtype);
  MEMBER(fmha_db_shape, mask);
  MEMBER(fmha_db_shape, window);
  MEMBER(fmha_db_shape, scale);
  MEMBER(fmha_db_shape, softcap);
  MEMBER(fmha_db_shape, sinks);
  MEMBER(fmha_db_shape, layout);
  MEMBER(fmha_db_shape, seqlens_q);
  MEMBER(fmha_db_shape, seqlens_k);
  MEMBER(fmha_db_shape, page_size);
  MEMBER(fmha_db_shape, lse);
  MEMBER(fmha_db_shape, rows);
  MEMBER(fmha_db_shape, features);
  MEMBER(fmha_db_shape, eps);
  MEMBER(fmha_db_shape, gelu);
  MEMBER(fmha_db_shape, write_residual);

  MEMBER(fmha_db_parameter, name);
  MEMBER(fmha_db_parameter, value);

  MEMBER(fmha_db_winner, kernel);
  MEMBER(fmha_db_winner, config);
  MEMBER(fmha_db_winner, parameters);
  MEMBER(fmha_db_winner, parameter_count);
  MEMBER(fmha_db_winner, shape);
  MEMBER(fmha_db_winner, median_us);

  MEMBER(fmha_db_error, message);

  MEMBER(fmha_plugin_task, shape);
  MEMBER(fmha_plugin_task, arch);
  MEMBER(fmha_plugin_task, device_index);
  MEMBER(fmha_plugin_task, units);

  MEMBER(fmha_plugin_tensor, name);
  MEMBER(fmha_plugin_tensor, data);
  MEMBER(fmha_plugin_tensor, sizes);
  MEMBER(fmha_plugin_tensor, strides);

  MEMBER(fmha_plugin_call, tensors);
  MEMBER(fmha_plugin_call, tensor_count);
  MEMBER(fmha_plugin_call, workspace);
  MEMBER(fmha_plugin_call, stream);

  MEMBER(fmha_plugin_parameter, name);
  MEMBER(fmha_plugin_parameter, values);
  MEMBER(fmha_plugin_parameter, value_count);

  MEMBER(fmha_plugin, version);
  MEMBER(fmha_plugin, name);
  MEMBER(fmha_plugin, device);
  MEMBER(fmha_plugin, parameters);
  MEMBER(fmha_plugin, parameter_count);
  MEMBER(fmha_plugin, why_unsupported);
  MEMBER(fmha_plugin, why_infeasible);
  MEMBER(fmha_plugin, workspace_bytes);
  MEMBER(fmha_plugin, launch);

  VALUE(FMHA_OK);
  VALUE(FMHA_INVALID_ARGUMENT);
  VALUE(FMHA_UNSUPPORTED);
  VALUE(FMHA_DATABASE_ERROR);
  VALUE(FMHA_MISSING_LIBRARY);
  VALUE(FMHA_RUNTIME_ERROR);
  VALUE(FMHA_DTYPE_FP16);
  VALUE(FMHA_DTYPE_BF16);
  VALUE(FMHA_MASK_NONE);
  VALUE(FMHA_MASK_CAUSAL);
  VALUE(FMHA_MASK_CAUSAL_TOP_LEFT);
  VALUE(FMHA_LAYOUT_BHSD);
  VALUE(FMHA_LAYOUT_BSHD);
  VALUE(FMHA_RAGGED_Q);
  VALUE(FMHA_RAGGED_K);
  VALUE(FMHA_DEVICE_CPU);
  VALUE(FMHA_DEVICE_CUDA);
  VALUE(FMHA_DEVICE_HIP);
  VALUE(FMHA_DB_EXACT);
  VALUE(FMHA_DB_NEAREST);
  VALUE(FMHA_DB_MISS);
  VALUE(FMHA_DB_ERROR);

  /* These cannot grow: they carry no size, and the caller allocates or indexes them. */
  VALUE(sizeof(fmha_strides));
  VALUE(sizeof(fmha_status));
  VALUE(sizeof(fmha_db_options));
  VALUE(sizeof(fmha_db_shape));
  VALUE(sizeof(fmha_db_parameter));
  VALUE(sizeof(fmha_db_error));
  VALUE(sizeof(fmha_db_status));
  VALUE(sizeof(fmha_plugin_tensor));
  VALUE(sizeof(fmha_plugin_parameter));
  return 0;
}
