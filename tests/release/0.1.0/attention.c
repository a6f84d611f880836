/* Runs libfmha on the CPU, and prints whether each result is that of attention in double precision.
 * With an argument, it describes the plan for the shape that the released database has tuned. */
#include <fmha/attention.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { batch = 2, heads = 4, queries = 5, keys = 12, dim = 16, page = 4, pages = 6 };
enum { elements = batch * heads * keys * dim };

static uint16_t q[elements], k[elements], v[elements], o[elements];
static float lse[batch * heads * queries];
static const float sinks[heads] = {-1, 0, 1, 2};
static const int32_t seqlens_q[batch] = {5, 3};
static const int32_t seqlens_k[batch] = {7, 12};
static const int32_t page_table[batch][4] = {{4, 0, 2}, {5, 1, 3}};

/* Values from 0.5 to 2, of either sign. */
static void fill(uint16_t* tensor, int32_t dtype, uint32_t seed) {
  for (int i = 0; i < elements; ++i) {
    seed = seed * 1664525 + 1013904223;
    const uint32_t size =
        dtype == FMHA_DTYPE_BF16 ? 0x3f00 + (seed >> 8) % 0x100 : 0x3800 + (seed >> 8) % 0x800;
    tensor[i] = size | (seed >> 31 << 15);
  }
}

static double widen(uint16_t bits, int32_t dtype) {
  const int digits = dtype == FMHA_DTYPE_BF16 ? 7 : 10;
  const int exponent = ((bits & 0x7fff) >> digits) - (dtype == FMHA_DTYPE_BF16 ? 127 : 15);
  return (bits >> 15 ? -1 : 1) * ldexp((1 << digits) + bits % (1 << digits), exponent - digits);
}

static int64_t row_at(fmha_strides s, int64_t b, int64_t h, int64_t position) {
  return b * s.batch + h * s.head + position * s.position;
}

static fmha_strides strides_of(const fmha_problem* p, int64_t head_count, int64_t length) {
  const int64_t whole = head_count * length * dim;
  return p->layout == FMHA_LAYOUT_BSHD ? (fmha_strides){whole, dim, head_count * dim}
                                       : (fmha_strides){whole, length * dim, dim};
}

static int is_right(const fmha_problem* p, const fmha_tensors* t, int b, int h, int i) {
  const int query_count = t->seqlens_q ? seqlens_q[b] : queries;
  const int key_count = t->seqlens_k ? seqlens_k[b] : keys;
  const int last = p->mask == FMHA_MASK_NONE     ? key_count - 1
                   : p->mask == FMHA_MASK_CAUSAL ? i + key_count - query_count
                                                 : i;
  const int64_t kv_head = p->kv_heads ? h / (heads / p->kv_heads) : h;
  double sum = p->sinks ? exp((double)sinks[h]) : 0;
  double output[dim] = {0};
  for (int j = 0; i < query_count && j <= last; ++j) {
    if (p->window && j <= last - p->window) continue;
    const int64_t row = p->page_size
                            ? row_at(t->k_strides, page_table[b][j / page], kv_head, j % page)
                            : row_at(t->k_strides, b, kv_head, j);
    const uint16_t* query = q + row_at(t->q_strides, b, h, i);
    double score = 0;
    for (int d = 0; d < dim; ++d) score += widen(query[d], p->dtype) * widen(k[row + d], p->dtype);
    score *= p->scale != 0 ? p->scale : 1 / sqrt(dim);
    const double weight = exp(p->softcap != 0 ? p->softcap * tanh(score / p->softcap) : score);
    sum += weight;
    for (int d = 0; d < dim; ++d) output[d] += weight * widen(v[row + d], p->dtype);
  }
  int right = !p->lse || fabs(lse[(b * heads + h) * queries + i] - log(sum)) < 0.03;
  for (int d = 0; d < (p->head_dim_v ? p->head_dim_v : dim); ++d) {
    right &= fabs(widen(o[row_at(t->o_strides, b, h, i) + d], p->dtype) - output[d] / sum) < 0.03;
  }
  return right;
}

static void check(const char* name, fmha_problem p) {
  p.size = sizeof p;
  p.batch = batch, p.heads = heads, p.seqlen_q = queries, p.seqlen_k = keys, p.head_dim = dim;
  fill(q, p.dtype, 1), fill(k, p.dtype, 2), fill(v, p.dtype, 3), fill(o, p.dtype, 4);
  const fmha_strides of_q = strides_of(&p, heads, queries);
  const fmha_strides of_kv = strides_of(&p, heads, p.page_size ? page : keys);
  fmha_tensors t = {sizeof t, q, k, v, o, of_q, of_kv, of_kv, of_q};
  if (p.sinks) t.sinks = sinks;
  if (p.lse) t.lse = lse;
  if (p.ragged & FMHA_RAGGED_Q) t.seqlens_q = seqlens_q;
  if (p.ragged & FMHA_RAGGED_K) t.seqlens_k = seqlens_k;
  if (p.page_size) t.page_table = page_table[0], t.page_table_stride = 4, t.pages = pages;

  /* What follows a struct is not zero, in case a library reads more than its size. */
  union {
    fmha_problem problem;
    fmha_tensors tensors;
    char bytes[1024];
  } given;
  memset(&given, 0x55, sizeof given);
  memcpy(&given, &p, sizeof p);
  fmha_plan* plan = NULL;
  int right = fmha_plan_create(&given.problem, NULL, &plan) == FMHA_OK;
  memcpy(&given, &t, sizeof t);
  right = right && fmha_plan_run(plan, &given.tensors, NULL) == FMHA_OK;
  for (int row = 0; row < batch * heads * queries; ++row) {
    right =
        right && is_right(&p, &t, row / (heads * queries), row / queries % heads, row % queries);
  }
  printf("%s: %s\n", name, right ? "right" : "wrong");
  fmha_plan_destroy(plan);
}

static void refuse(const char* name, const fmha_problem* problem, fmha_options options) {
  options.size = sizeof options;
  fmha_plan* plan = (fmha_plan*)&options;
  const fmha_status status = fmha_plan_create(problem, &options, &plan);
  printf("%s: status %d, %s, %s\n", name, (int)status, plan ? "a plan" : "no plan",
         *fmha_last_error() ? "a message" : "no message");
}

int main(int argc, char** argv) {
  const fmha_problem tuned = {.size = sizeof tuned, .heads = 2, .seqlen_q = 64, .head_dim = 32};
  if (argc > 1) {
    const fmha_options options = {sizeof options, FMHA_DEVICE_CPU, 0,
                                  argv[1],        "cpu/flash",     argc > 2};
    fmha_plan* plan = NULL;
    const fmha_status status = fmha_plan_create(&tuned, &options, &plan);
    puts(fmha_plan_describe(plan));
    fmha_plan_destroy(plan);
    return status;
  }
  check("defaults", (fmha_problem){0});
  check("top left", (fmha_problem){.dtype = FMHA_DTYPE_BF16, .mask = FMHA_MASK_CAUSAL_TOP_LEFT});
  check("grouped", (fmha_problem){.layout = FMHA_LAYOUT_BSHD, .kv_heads = 2, .head_dim_v = 8});
  check("scores", (fmha_problem){.sinks = 1, .scale = 0.5, .softcap = 2, .lse = 1});
  check("window", (fmha_problem){.mask = FMHA_MASK_CAUSAL, .window = 3});
  check("paged", (fmha_problem){.page_size = page, .ragged = FMHA_RAGGED_K});
  check("ragged",
        (fmha_problem){
            .mask = FMHA_MASK_CAUSAL, .sinks = 1, .ragged = FMHA_RAGGED_Q | FMHA_RAGGED_K});

  fmha_problem bad = tuned;
  bad.kv_heads = 3;
  refuse("heads that do not divide", &bad, (fmha_options){0});
  bad = tuned, bad.size = 0;
  refuse("no size", &bad, (fmha_options){0});
  bad = tuned, bad.head_dim = 1 << 20;
  refuse("a huge head", &bad, (fmha_options){0});
  refuse("no such family", &tuned, (fmha_options){.kernel = "cpu/none"});
  refuse("no such database", &tuned, (fmha_options){.database = "absent.db"});
  refuse("no ROCm", &tuned, (fmha_options){.device = FMHA_DEVICE_HIP});
  fmha_plan_destroy(NULL);
  return 0;
}
