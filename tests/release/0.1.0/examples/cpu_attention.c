/* A plain bf16 attention for the CPU, behind the interface of fmha-tune --lib.
 *
 *   cc -O2 -shared -fPIC cpu_attention.c -o cpu_attention.so -lm
 */
#include <fmha/plugin.h>
#include <math.h>
#include <string.h>

enum { most_dim = 256 };

typedef union {
  uint32_t bits;
  float value;
} word;

static float widen(uint16_t bf16) { return (word){(uint32_t)bf16 << 16}.value; }

static uint16_t narrow(float value) {
  const uint32_t bits = (word){.value = value}.bits;
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

static uint16_t* row_of(const fmha_plugin_tensor* t, int64_t b, int64_t h, int64_t position) {
  return (uint16_t*)t->data + b * t->strides[0] + h * t->strides[1] + position * t->strides[2];
}

/* One query, `tile_n` keys at a time. */
static void attend(const struct fmha_db_shape* s, const fmha_plugin_call* call, int64_t tile_n,
                   int64_t b, int64_t h, int64_t query) {
  const fmha_plugin_tensor* t = call->tensors;
  const uint16_t* q = row_of(&t[0], b, h, query);
  const int64_t kv_head = h / (s->heads / s->kv_heads);
  const int is_causal = strcmp(s->mask, "causal") == 0;
  const int64_t keys = is_causal ? query + 1 + s->seqlen_k - s->seqlen_q : s->seqlen_k;
  float* scores = call->workspace;
  float output[most_dim] = {0};
  float top = -INFINITY;
  float sum = 0;
  for (int64_t first = 0; first < keys; first += tile_n) {
    const int64_t count = keys - first < tile_n ? keys - first : tile_n;
    const float old_top = top;
    for (int64_t n = 0; n < count; ++n) {
      const uint16_t* k = row_of(&t[1], b, kv_head, first + n);
      float dot = 0;
      for (int64_t d = 0; d < s->head_dim; ++d) dot += widen(q[d]) * widen(k[d]);
      scores[n] = dot * (float)s->scale;
      top = fmaxf(top, scores[n]);
    }
    const float decay = expf(old_top - top);
    sum *= decay;
    for (int64_t d = 0; d < s->head_dim_v; ++d) output[d] *= decay;
    for (int64_t n = 0; n < count; ++n) {
      const uint16_t* v = row_of(&t[2], b, kv_head, first + n);
      const float weight = expf(scores[n] - top);
      sum += weight;
      for (int64_t d = 0; d < s->head_dim_v; ++d) output[d] += weight * widen(v[d]);
    }
  }
  uint16_t* o = row_of(&t[3], b, h, query);
  for (int64_t d = 0; d < s->head_dim_v; ++d) o[d] = narrow(sum > 0 ? output[d] / sum : 0);
}

static const char* why_unsupported(const fmha_plugin_task* task) {
  const struct fmha_db_shape* s = task->shape;
  if (strcmp(s->op, "attention") != 0) return "op must be attention";
  if (strcmp(s->dtype, "bf16") != 0) return "dtype must be bf16";
  if (strcmp(s->mask, "causal_top_left") == 0) return "mask must be none or causal";
  if (s->head_dim_v > most_dim) return "head_dim_v must be 256 or less";
  if (s->window || s->softcap != 0 || s->sinks || s->lse) return "only plain softmax is supported";
  if (s->seqlens_q || s->seqlens_k || s->page_size) return "only dense batches are supported";
  return NULL;
}

static int64_t workspace_bytes(const fmha_plugin_task* task, const int64_t* config) {
  (void)task;
  return config[0] * (int64_t)sizeof(float);
}

static const char* launch(const fmha_plugin_task* task, const int64_t* config,
                          const fmha_plugin_call* call) {
  const struct fmha_db_shape* s = task->shape;
  for (int64_t b = 0; b < s->batch; ++b) {
    for (int64_t h = 0; h < s->heads; ++h) {
      for (int64_t query = 0; query < s->seqlen_q; ++query) attend(s, call, config[0], b, h, query);
    }
  }
  return NULL;
}

const fmha_plugin* fmha_plugin_describe(void) {
  static const int64_t tiles[] = {4, 16, 64};
  static const fmha_plugin_parameter parameters[] = {{"tile_n", tiles, 3}};
  static const fmha_plugin plugin = {.version = FMHA_PLUGIN_VERSION,
                                     .name = "cpu_attention",
                                     .device = "cpu",
                                     .parameters = parameters,
                                     .parameter_count = 1,
                                     .why_unsupported = why_unsupported,
                                     .workspace_bytes = workspace_bytes,
                                     .launch = launch};
  return &plugin;
}
