/* lookup DEVICE [KERNEL [MODE]]: prints what libfmha_db finds in released.db. */
#include <fmha/db.h>
#include <stdio.h>
#include <string.h>

static void look_up(fmha_db* db, const char* name, fmha_db_shape shape) {
  const fmha_db_winner* winner = NULL;
  fmha_db_error error = {""};
  printf("%s: status %d", name, (int)fmha_db_lookup(db, &shape, &winner, &error));
  if (winner != NULL) {
    printf(", %s %s, %.6g us on %s,", winner->kernel, winner->config, winner->median_us,
           winner->shape);
    for (size_t i = 0; i < winner->parameter_count; ++i) {
      printf(" %s %d", winner->parameters[i].name, (int)winner->parameters[i].value);
    }
  }
  printf(", tile_n %d%s\n", (int)fmha_db_value_or(winner, "tile_n", -1),
         *error.message ? ", a message" : "");
}

int main(int argc, char** argv) {
  const fmha_db_options options = {.device = argv[1],
                                   .kernel = argc > 2 ? argv[2] : NULL,
                                   .flush_cache = argc > 3 && strcmp(argv[3], "cold") == 0,
                                   .sustained = argc > 3 && strcmp(argv[3], "sustained") == 0};
  fmha_db* db = fmha_db_open("released.db", &options, NULL);
  if (db == NULL) return 2;
  const int64_t lengths_q[] = {8, 3};
  const int64_t lengths_k[] = {20, 48};
#define SHAPE(name, ...) look_up(db, name, (fmha_db_shape){__VA_ARGS__});
#include "shapes.inc"
  SHAPE("small", .heads = 2, .seqlen_q = 64, .head_dim = 32)
  SHAPE("impossible", .heads = 3, .kv_heads = 2, .seqlen_q = 64, .head_dim = 32)
  fmha_db_close(db);
  return 0;
}
