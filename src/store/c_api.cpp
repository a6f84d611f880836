#include <fmha/db.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "problem/c_structs.hpp"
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

fmha_db_status look_up(fmha_db* db, const fmha_db_shape* shape, const fmha_db_winner** winner,
                       fmha_db_error* error, MatchKind loosest) try {
  require(winner, "winner");
  *winner = nullptr;
  require(db, "db");
  require(shape, "shape");
  require_zeros(shape->reserved);
  const Lookup::Answer answer = db->find(problem_from_c(*shape));
  if (answer.winner == nullptr || answer.kind > loosest) return FMHA_DB_MISS;
  *winner = answer.winner;
  return answer.kind == MatchKind::exact ? FMHA_DB_EXACT : FMHA_DB_NEAREST;
} catch (const std::exception& cause) {
  tell(error, cause);
  return FMHA_DB_ERROR;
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
                              const fmha_db_winner** winner, fmha_db_error* error) {
  return fmha::look_up(db, shape, winner, error, fmha::MatchKind::nearest);
}

fmha_db_status fmha_db_lookup_or_fallback(fmha_db* db, const fmha_db_shape* shape,
                                          const fmha_db_winner** winner, fmha_db_error* error) {
  return fmha::look_up(db, shape, winner, error, fmha::MatchKind::fallback);
}

int64_t fmha_db_value_or(const fmha_db_winner* winner, const char* name, int64_t fallback) {
  if (winner == nullptr || name == nullptr) return fallback;
  for (const fmha_db_parameter& parameter :
       std::span(winner->parameters, winner->parameter_count)) {
    if (std::strcmp(parameter.name, name) == 0) return parameter.value;
  }
  return fallback;
}
