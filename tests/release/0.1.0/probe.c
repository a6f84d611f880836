/* A plugin that computes nothing, and writes what it is given to seen.txt. Its `fault` is 0 for a
 * wrong result, 1 for an infeasible config, and 2 for a launch that fails. */
#include <fmha/plugin.h>
#include <stdio.h>

static const char* text(const char* value) { return value ? value : "-"; }
static int last(const int64_t* lengths, int64_t count) { return lengths ? lengths[count - 1] : -1; }

static const char* why_unsupported(const fmha_plugin_task* task) {
  return task->shape->head_dim == 24 ? "not 24" : NULL;
}

static const char* why_infeasible(const fmha_plugin_task* task, const int64_t* config) {
  return config[1] == 1 || task->units < 1 || *task->arch == '\0' ? "it does not fit" : NULL;
}

static const char* launch(const fmha_plugin_task* task, const int64_t* config,
                          const fmha_plugin_call* call) {
  if (config[1] == 2) return "it failed";
  const fmha_db_shape* s = task->shape;
  FILE* file = fopen("seen.txt", "w");
  fprintf(file, "width %d, device %d, stream %d\n", (int)config[0], task->device_index,
          call->stream != NULL);
  fprintf(file, "%s %s\n", s->op, s->dtype);
  if (s->rows) {
    fprintf(file, "%d x %d, eps %g, gelu %s, write_residual %d\n", (int)s->rows, (int)s->features,
            s->eps, text(s->gelu), s->write_residual);
  } else {
    fprintf(file, "batch %d, heads %d %d, seqlen %d %d, head_dim %d %d, %s, %s\n", (int)s->batch,
            (int)s->heads, (int)s->kv_heads, (int)s->seqlen_q, (int)s->seqlen_k, (int)s->head_dim,
            (int)s->head_dim_v, s->mask, s->layout);
    fprintf(file, "window %d, scale %g, softcap %g, sinks %d, lengths %d %d, page %d, lse %d\n",
            (int)s->window, s->scale, s->softcap, s->sinks, last(s->seqlens_q, s->batch),
            last(s->seqlens_k, s->batch), (int)s->page_size, s->lse);
  }
  for (size_t i = 0; i < call->tensor_count; ++i) {
    const fmha_plugin_tensor* t = &call->tensors[i];
    fprintf(file, "%d %s: %d %d %d %d, last stride %d\n", (int)i, t->name, (int)t->sizes[0],
            (int)t->sizes[1], (int)t->sizes[2], (int)t->sizes[3], (int)t->strides[3]);
  }
  fclose(file);
  return NULL;
}

const fmha_plugin* fmha_plugin_describe(void) {
  static const int64_t width[] = {7};
  static const int64_t faults[] = {0, 1, 2};
  static const fmha_plugin_parameter parameters[] = {{"width", width, 1}, {"fault", faults, 3}};
  static const fmha_plugin plugin = {FMHA_PLUGIN_VERSION, "probe",        "cpu", parameters, 2,
                                     why_unsupported,     why_infeasible, NULL,  launch};
  return &plugin;
}
