#include <fmha/db.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "store/lookup.hpp"

struct fmha_db : fmha::Lookup {
  using Lookup::Lookup;
};

namespace fmha {
namespace {

void require(const void* pointer, const char* name) {
  if (pointer == nullptr) throw InputError(std::string(name) + " is null");
}

/// A later release gives these a meaning, which this one must not pass over.
void require_zeros(std::span<const std::int64_t> reserved) {
  if (std::any_of(reserved.begin(), reserved.end(), [](std::int64_t word) { return word != 0; })) {
    throw InputError("reserved is not zero; zero the whole struct before you fill it");
  }
}

template <typename Enum>
Enum choice(const char* key, const char* name) {
  if (name == nullptr) return Enum{};
  if (const std::optional<Enum> value = from_name<Enum>(name)) return *value;
  std::string message = std::string(key) + " ('" + name + "') is not one of:";
  for (const std::string_view known : names(Enum{})) {
    if (known == name_of(DType::fp32) || known == name_of(DType::int32)) continue;
    message.append(" ").append(known);
  }
  throw InputError(message);
}

template <typename T>
std::optional<T> unless_zero(T value) {
  return value != 0 ? std::optional(value) : std::nullopt;
}

std::vector<std::int64_t> lengths_at(const std::int64_t* first, std::int64_t batch) {
  if (first == nullptr) return {};
  if (batch < 1) throw InputError("seqlens_q and seqlens_k need batch, the count of their lengths");
  return {first, first + batch};
}

Problem problem_of(const fmha_db_shape& shape) {
  require_zeros(shape.reserved);
  return {.op = choice<OpKind>("op", shape.op),
          .dtype = choice<DType>("dtype", shape.dtype),
          .batch = shape.batch,
          .heads = shape.heads,
          .kv_heads = shape.kv_heads,
          .seqlen_q = shape.seqlen_q,
          .seqlen_k = shape.seqlen_k,
          .head_dim = shape.head_dim,
          .head_dim_v = shape.head_dim_v,
          .mask = choice<Mask>("mask", shape.mask),
          .window = unless_zero(shape.window),
          .scale = unless_zero(shape.scale),
          .softcap = unless_zero(shape.softcap),
          .sinks = shape.sinks != 0,
          .layout = choice<Layout>("layout", shape.layout),
          .seqlens_q = lengths_at(shape.seqlens_q, shape.batch),
          .seqlens_k = lengths_at(shape.seqlens_k, shape.batch),
          .page_size = unless_zero(shape.page_size),
          .lse = shape.lse != 0,
          .rows = shape.rows,
          .features = shape.features,
          .eps = unless_zero(shape.eps).value_or(Problem{}.eps),
          .gelu = choice<Gelu>("gelu", shape.gelu),
          .write_residual = shape.write_residual != 0};
}

Query query_of(const fmha_db_options& options) {
  require_zeros(options.reserved);
  Query query{.cache = options.flush_cache != 0 ? CacheMode::cold : CacheMode::warm,
              .load = options.sustained != 0 ? LoadMode::sustained : LoadMode::burst};
  if (options.device != nullptr) query.device_name = options.device;
  if (options.kernel != nullptr) query.family = options.kernel;
  return query;
}

void tell(fmha_db_error* error, const std::exception& cause) {
  if (error != nullptr) std::snprintf(error->message, sizeof error->message, "%s", cause.what());
}

}  // namespace
}  // namespace fmha

fmha_db* fmha_db_open(const char* file, const fmha_db_options* options, fmha_db_error* error) try {
  fmha::require(file, "file");
  return new fmha_db(file, fmha::query_of(options != nullptr ? *options : fmha_db_options{}));
} catch (const std::exception& cause) {
  fmha::tell(error, cause);
  return nullptr;
}

void fmha_db_close(fmha_db* db) { delete db; }

fmha_db_status fmha_db_lookup(fmha_db* db, const fmha_db_shape* shape,
                              const fmha_db_winner** winner, fmha_db_error* error) try {
  fmha::require(winner, "winner");
  *winner = nullptr;
  fmha::require(db, "db");
  fmha::require(shape, "shape");
  const fmha::Lookup::Answer answer = db->find(fmha::problem_of(*shape));
  *winner = answer.winner;
  return answer.status;
} catch (const std::exception& cause) {
  fmha::tell(error, cause);
  return FMHA_DB_ERROR;
}

int64_t fmha_db_value_or(const fmha_db_winner* winner, const char* name, int64_t fallback) {
  if (winner == nullptr || name == nullptr) return fallback;
  for (const fmha_db_parameter& parameter :
       std::span(winner->parameters, winner->parameter_count)) {
    if (std::strcmp(parameter.name, name) == 0) return parameter.value;
  }
  return fallback;
}
