#include <fmha/db.h>
#include <stdio.h>

int main(int argc, char** argv) {
  const fmha_db_options options = {.device = "sample gpu"};
  const fmha_db_shape shape = {.batch = 4, .heads = 8, .seqlen_q = 1024, .head_dim = 128};
  const fmha_db_winner* winner = NULL;
  fmha_db_error error;
  fmha_db* db = fmha_db_open(argv[argc - 1], &options, &error);
  if (db == NULL || fmha_db_lookup(db, &shape, &winner, &error) == FMHA_DB_ERROR) {
    fprintf(stderr, "%s\n", error.message);
    return 1;
  }
  printf("%d\n", (int)fmha_db_value_or(winner, "tile_m", 0));
  fmha_db_close(db);
  return 0;
}
