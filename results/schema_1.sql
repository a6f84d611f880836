-- Version 1 of the results database. A released schema file never changes: version N is a new file,
-- schema_N.sql, that migrates from N - 1.
-- `runs` and the three views at the end are the public interface. `*_stamp` columns are microseconds
-- since 1970; they order writes, and a merge keeps them.

CREATE TABLE runs (
  run_id     INTEGER PRIMARY KEY,
  token      TEXT NOT NULL UNIQUE,  -- Random, so that it names the run in any database.
  started_at TEXT NOT NULL,
  host       TEXT NOT NULL,
  command    TEXT NOT NULL
) STRICT;

CREATE TABLE devices (
  device_id INTEGER PRIMARY KEY,
  device    TEXT NOT NULL,
  arch      TEXT NOT NULL,
  units     INTEGER NOT NULL,
  UNIQUE (device, arch, units)
) STRICT;

-- problem_key is the identity. The other columns spell it out for queries; a key that does not
-- apply to the op is NULL.
CREATE TABLE problems (
  problem_id  INTEGER PRIMARY KEY,
  problem_key TEXT NOT NULL UNIQUE,
  op TEXT NOT NULL, dtype TEXT NOT NULL,
  batch INTEGER, heads INTEGER, kv_heads INTEGER, seqlen_q INTEGER, seqlen_k INTEGER,
  head_dim INTEGER, head_dim_v INTEGER, mask TEXT, "window" INTEGER, scale REAL, softcap REAL,
  sinks INTEGER, layout TEXT, seqlens_q TEXT, seqlens_k TEXT, page_size INTEGER, lse INTEGER,
  "rows" INTEGER, features INTEGER, eps REAL, gelu TEXT, write_residual INTEGER,
  flops INTEGER NOT NULL, bytes INTEGER NOT NULL
) STRICT;

-- The results of a contest compete with each other.
CREATE TABLE contests (
  contest_id  INTEGER PRIMARY KEY,
  device_id   INTEGER NOT NULL REFERENCES devices,
  problem_id  INTEGER NOT NULL REFERENCES problems,
  cache_mode  TEXT NOT NULL,
  load_mode   TEXT NOT NULL,
  named_stamp INTEGER NOT NULL DEFAULT 0,  -- When its winners were last named.
  UNIQUE (device_id, problem_id, cache_mode, load_mode)
) STRICT;

-- One build of one kernel family in a contest.
CREATE TABLE entrants (
  entrant_id  INTEGER PRIMARY KEY,
  contest_id  INTEGER NOT NULL REFERENCES contests,
  kernel      TEXT NOT NULL,
  source_hash TEXT NOT NULL,
  compiler    TEXT NOT NULL,
  driver      TEXT NOT NULL,
  tuned_stamp INTEGER NOT NULL DEFAULT 0,  -- That of its newest tune row.
  UNIQUE (contest_id, kernel, source_hash, compiler, driver)
) STRICT;

CREATE TABLE results (
  result_id   INTEGER PRIMARY KEY,
  entrant_id  INTEGER NOT NULL REFERENCES entrants,
  run_id      INTEGER NOT NULL REFERENCES runs,
  saved_stamp INTEGER NOT NULL,
  label TEXT NOT NULL, config TEXT NOT NULL, origin TEXT NOT NULL, baseline INTEGER NOT NULL,
  status TEXT NOT NULL, reason TEXT,
  samples INTEGER, min_us REAL, avg_us REAL, median_us REAL, max_us REAL, stddev_us REAL,
  max_error REAL, coverage TEXT NOT NULL, peak_tflops REAL, peak_source TEXT, peak_gbps REAL,
  clock_mhz INTEGER, throttle TEXT, measured_at TEXT, size_limits TEXT,
  registers INTEGER, shared_bytes INTEGER, spill_bytes INTEGER, warning TEXT
) STRICT;

-- A config has one tune row. Other rows accumulate, and their stamp tells them apart.
CREATE UNIQUE INDEX result_identity
  ON results (entrant_id, config, CASE origin WHEN 'tune' THEN 0 ELSE saved_stamp END);

CREATE TABLE winners (
  result_id  INTEGER PRIMARY KEY REFERENCES results,
  contest_id INTEGER NOT NULL REFERENCES contests,
  place      INTEGER NOT NULL,  -- Among the families' winners; 0 is the best.
  -- The keys that a problem must share with the winner, which are all but its sizes. Those must be
  -- within the result's size_limits.
  valid_for  TEXT NOT NULL,
  UNIQUE (contest_id, place)
) STRICT;
CREATE INDEX winners_by_validity ON winners (valid_for, contest_id);

CREATE TRIGGER failure_unseats_winner AFTER UPDATE ON results
WHEN new.status <> 'ok' OR new.baseline
BEGIN
  DELETE FROM winners WHERE result_id = new.result_id;
END;

CREATE VIEW records AS
SELECT *,
  flops * 1e-6 / median_us AS tflops,
  bytes * 1e-3 / median_us AS gbps,
  100 * (flops * 1e-6 / median_us) / peak_tflops AS pct_peak,
  100 * (bytes * 1e-3 / median_us) / peak_gbps AS pct_bandwidth,
  origin = 'tune' AND EXISTS (
    SELECT 1 FROM entrants AS other
    WHERE other.contest_id = entrants.contest_id AND other.kernel = entrants.kernel
      AND other.entrant_id <> entrants.entrant_id AND other.tuned_stamp > saved_stamp) AS stale
FROM contests
JOIN devices USING (device_id)
JOIN problems USING (problem_id)
JOIN entrants USING (contest_id)
JOIN results USING (entrant_id);

CREATE VIEW winning_records AS
SELECT * FROM winners JOIN records USING (contest_id, result_id) WHERE NOT stale;

-- Every point tried.
CREATE VIEW measurements AS
SELECT label, op, batch, heads, kv_heads, seqlen_q, seqlen_k, head_dim, head_dim_v, dtype, mask,
  "window", scale, softcap, sinks, layout, seqlens_q, seqlens_k, page_size, lse, "rows", features,
  eps, gelu, write_residual, flops, bytes, device, kernel, config, status, reason, samples, min_us,
  avg_us, median_us, max_us, stddev_us, tflops, gbps, pct_peak, pct_bandwidth, max_error, coverage,
  arch, units, driver, compiler, source_hash, cache_mode, load_mode, origin, baseline, peak_tflops,
  peak_source, peak_gbps, clock_mhz, throttle, measured_at, size_limits, registers, shared_bytes,
  spill_bytes, warning, stale, run_id
FROM records;

-- The winner of each family in each contest.
CREATE VIEW family_winners AS
SELECT label, op, batch, heads, kv_heads, seqlen_q, seqlen_k, head_dim, head_dim_v, dtype, mask,
  "window", scale, softcap, sinks, layout, seqlens_q, seqlens_k, page_size, lse, "rows", features,
  eps, gelu, write_residual, flops, bytes, device, kernel, config, status, reason, samples, min_us,
  avg_us, median_us, max_us, stddev_us, tflops, gbps, pct_peak, pct_bandwidth, max_error, coverage,
  arch, units, driver, compiler, source_hash, cache_mode, load_mode, origin, baseline, peak_tflops,
  peak_source, peak_gbps, clock_mhz, throttle, measured_at, size_limits, registers, shared_bytes,
  spill_bytes, warning, stale, run_id
FROM winning_records;

-- The overall winner of each contest.
CREATE VIEW best_configs AS
SELECT label, op, batch, heads, kv_heads, seqlen_q, seqlen_k, head_dim, head_dim_v, dtype, mask,
  "window", scale, softcap, sinks, layout, seqlens_q, seqlens_k, page_size, lse, "rows", features,
  eps, gelu, write_residual, flops, bytes, device, kernel, config, status, reason, samples, min_us,
  avg_us, median_us, max_us, stddev_us, tflops, gbps, pct_peak, pct_bandwidth, max_error, coverage,
  arch, units, driver, compiler, source_hash, cache_mode, load_mode, origin, baseline, peak_tflops,
  peak_source, peak_gbps, clock_mhz, throttle, measured_at, size_limits, registers, shared_bytes,
  spill_bytes, warning, stale, run_id
FROM winning_records AS winner
WHERE NOT EXISTS (SELECT 1 FROM winning_records AS rival
                  WHERE rival.contest_id = winner.contest_id AND rival.place < winner.place);
