-- A database of schema version 1 with made-up figures, as sqlite3's .dump prints it. Every release
-- must open it whole, so this file never changes.
PRAGMA application_id = 1179469889;
PRAGMA user_version = 1;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE runs (
  run_id     INTEGER PRIMARY KEY,
  token      TEXT NOT NULL UNIQUE,  -- Random, so that it names the run in any database.
  started_at TEXT NOT NULL,
  host       TEXT NOT NULL,
  command    TEXT NOT NULL
) STRICT;
INSERT INTO runs VALUES(1,'1-2-3-4','2026-01-31T12:00:00Z','node1','fmha-tune --shapes sample.yaml');
CREATE TABLE devices (
  device_id INTEGER PRIMARY KEY,
  device    TEXT NOT NULL,
  arch      TEXT NOT NULL,
  units     INTEGER NOT NULL,
  UNIQUE (device, arch, units)
) STRICT;
INSERT INTO devices VALUES(1,'Sample GPU','sm_90',132);
INSERT INTO devices VALUES(2,'Sample CPU','avx2',2);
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
INSERT INTO problems VALUES(1,'batch=4,heads=8,kv_heads=8,seqlen_q=1024,seqlen_k=1024,head_dim=128,head_dim_v=128,dtype=fp16','attention','fp16',4,8,8,1024,1024,128,128,'none',NULL,NULL,NULL,0,'bhsd',NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,17179869184,33554432);
INSERT INTO problems VALUES(2,'batch=4,heads=8,kv_heads=8,seqlen_q=4096,seqlen_k=4096,head_dim=128,head_dim_v=128,dtype=fp16','attention','fp16',4,8,8,4096,4096,128,128,'none',NULL,NULL,NULL,0,'bhsd',NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,274877906944,134217728);
INSERT INTO problems VALUES(3,'batch=2,heads=8,kv_heads=2,seqlen_q=1,seqlen_k=4096,head_dim=64,head_dim_v=64,dtype=bf16,mask=causal,window=128,scale=0.3,softcap=30,sinks=true,layout=bshd,seqlens_q=[1 1],seqlens_k=[300 4096],page_size=16,lse=true','attention','bf16',2,8,2,1,4096,64,64,'causal',128,0.29999999999999998889,30.0,1,'bshd','[1,1]','[300,4096]',16,1,NULL,NULL,NULL,NULL,NULL,524288,135264);
INSERT INTO problems VALUES(4,'op=rmsnorm_residual,dtype=fp16,rows=512,features=4096,eps=1e-05,write_residual=true','rmsnorm_residual','fp16',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,512,4096,1.0000000000000000817e-05,NULL,1,10485760,16785408);
CREATE TABLE contests (
  contest_id  INTEGER PRIMARY KEY,
  device_id   INTEGER NOT NULL REFERENCES devices,
  problem_id  INTEGER NOT NULL REFERENCES problems,
  cache_mode  TEXT NOT NULL,
  load_mode   TEXT NOT NULL,
  named_stamp INTEGER NOT NULL DEFAULT 0,  -- When its winners were last named.
  UNIQUE (device_id, problem_id, cache_mode, load_mode)
) STRICT;
INSERT INTO contests VALUES(1,1,1,'warm','burst',1769860810000000);
INSERT INTO contests VALUES(2,1,2,'warm','burst',1769860812000000);
INSERT INTO contests VALUES(3,1,3,'cold','sustained',1769860813000000);
INSERT INTO contests VALUES(4,2,4,'warm','burst',1769860814000000);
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
INSERT INTO entrants VALUES(1,1,'cuda/hopper','02','nvrtc 13.0','580.1',1769860810000000);
INSERT INTO entrants VALUES(2,1,'cuda/mma','02','nvrtc 13.0','580.1',1769860810000000);
INSERT INTO entrants VALUES(3,1,'cuda/hopper','01','nvrtc 13.0','580.1',1769860801000000);
INSERT INTO entrants VALUES(4,1,'cudnn','02','nvrtc 13.0','580.1',0);
INSERT INTO entrants VALUES(5,2,'cuda/hopper','02','nvrtc 13.0','580.1',1769860812000000);
INSERT INTO entrants VALUES(6,3,'cuda/decode','02','nvrtc 13.0','580.1',1769860813000000);
INSERT INTO entrants VALUES(7,4,'cpu/norm','02','g++ 12','',1769860814000000);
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
INSERT INTO results VALUES(1,1,1,1769860810000000,'prefill','{"occupancy":1,"tile_m":128,"tile_n":128}','tune',0,'ok',NULL,20,39.0,40.500000000000000001,40.0,43.0,0.25,0.0010000000000000000208,'full',989.0,'rated',4800.0,1980,'power cap','2026-01-31T12:00:10Z',NULL,168,163840,0,'wgmma serialised');
INSERT INTO results VALUES(2,2,1,1769860810000000,'prefill','{"occupancy":2,"tile_m":64,"tile_n":64}','tune',0,'ok',NULL,20,79.0,80.500000000000000001,80.0,83.0,0.25,0.0010000000000000000208,'full',989.0,'rated',4800.0,1980,NULL,'2026-01-31T12:00:10Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(3,1,1,1769860810000000,'prefill','{"occupancy":1,"tile_m":64,"tile_n":128}','tune',0,'ok',NULL,20,49.0,50.500000000000000001,50.0,53.0,0.25,0.0010000000000000000208,'full',989.0,'rated',4800.0,1980,NULL,'2026-01-31T12:00:10Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(4,1,1,1769860810000000,'prefill','{"occupancy":1,"tile_m":128,"tile_n":256}','tune',0,'infeasible','needs 288 KiB of shared memory',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'none',NULL,NULL,NULL,NULL,NULL,'2026-01-31T12:00:10Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(5,1,1,1769860810000000,'prefill','{"occupancy":1,"tile_m":64,"tile_n":256}','tune',0,'wrong_result','o[0, 0, 0, 0] is <i>nan</i>',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'none',NULL,NULL,NULL,NULL,NULL,'2026-01-31T12:00:10Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(6,3,1,1769860801000000,'prefill','{"occupancy":1,"tile_m":192,"tile_n":128}','tune',0,'ok',NULL,20,29.0,30.499999999999999999,30.0,33.0,0.25,0.0010000000000000000208,'full',989.0,'rated',4800.0,1980,NULL,'2026-01-31T12:00:01Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(7,4,1,1769860811000006,'prefill','{}','bench',1,'ok',NULL,20,43.0,44.499999999999999998,44.0,47.0,0.25,0.0010000000000000000208,'full',989.0,'rated',4800.0,1980,NULL,'2026-01-31T12:00:11Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(8,5,1,1769860812000000,'</script><img src=x onerror=document.title=''é''>','{"occupancy":1,"tile_m":192,"tile_n":64}','tune',0,'ok',NULL,20,499.0,500.50000000000000001,500.0,503.0,0.25,0.0010000000000000000208,'full',989.0,'rated',4800.0,1980,NULL,'2026-01-31T12:00:12Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(9,6,1,1769860813000000,'ragged','{"splits":4,"tile_m":16,"tile_n":64}','tune',0,'ok',NULL,20,8.0,9.5,9.0,12.0,0.25,0.0010000000000000000208,'full',989.0,'rated',4800.0,1980,NULL,'2026-01-31T12:00:13Z','{"seqlen_q":16}',NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(10,7,1,1769860814000000,'norm','{"occupancy":2}','tune',0,'ok',NULL,20,299.0,300.50000000000000001,300.0,303.0,0.25,0.0010000000000000000208,'full',0.2000000000000000111,'measured',NULL,NULL,NULL,'2026-01-31T12:00:14Z',NULL,NULL,NULL,NULL,NULL);
CREATE TABLE winners (
  result_id  INTEGER PRIMARY KEY REFERENCES results,
  contest_id INTEGER NOT NULL REFERENCES contests,
  place      INTEGER NOT NULL,  -- Among the families' winners; 0 is the best.
  -- The keys that a problem must share with the winner, which are all but its sizes. Those must be
  -- within the result's size_limits.
  valid_for  TEXT NOT NULL,
  UNIQUE (contest_id, place)
) STRICT;
INSERT INTO winners VALUES(1,1,0,'head_dim=128,head_dim_v=128,dtype=fp16');
INSERT INTO winners VALUES(2,1,1,'head_dim=128,head_dim_v=128,dtype=fp16');
INSERT INTO winners VALUES(8,2,0,'head_dim=128,head_dim_v=128,dtype=fp16');
INSERT INTO winners VALUES(9,3,0,'head_dim=64,head_dim_v=64,dtype=bf16,mask=causal,window=128,scale=0.3,softcap=30,sinks=true,layout=bshd,seqlens_q=[0],seqlens_k=[0],page_size=16,lse=true');
INSERT INTO winners VALUES(10,4,0,'op=rmsnorm_residual,dtype=fp16,eps=1e-05,write_residual=true');
CREATE UNIQUE INDEX result_identity
  ON results (entrant_id, config, CASE origin WHEN 'tune' THEN 0 ELSE saved_stamp END);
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
CREATE VIEW measurements AS
SELECT label, op, batch, heads, kv_heads, seqlen_q, seqlen_k, head_dim, head_dim_v, dtype, mask,
  "window", scale, softcap, sinks, layout, seqlens_q, seqlens_k, page_size, lse, "rows", features,
  eps, gelu, write_residual, flops, bytes, device, kernel, config, status, reason, samples, min_us,
  avg_us, median_us, max_us, stddev_us, tflops, gbps, pct_peak, pct_bandwidth, max_error, coverage,
  arch, units, driver, compiler, source_hash, cache_mode, load_mode, origin, baseline, peak_tflops,
  peak_source, peak_gbps, clock_mhz, throttle, measured_at, size_limits, registers, shared_bytes,
  spill_bytes, warning, stale, run_id
FROM records;
CREATE VIEW family_winners AS
SELECT label, op, batch, heads, kv_heads, seqlen_q, seqlen_k, head_dim, head_dim_v, dtype, mask,
  "window", scale, softcap, sinks, layout, seqlens_q, seqlens_k, page_size, lse, "rows", features,
  eps, gelu, write_residual, flops, bytes, device, kernel, config, status, reason, samples, min_us,
  avg_us, median_us, max_us, stddev_us, tflops, gbps, pct_peak, pct_bandwidth, max_error, coverage,
  arch, units, driver, compiler, source_hash, cache_mode, load_mode, origin, baseline, peak_tflops,
  peak_source, peak_gbps, clock_mhz, throttle, measured_at, size_limits, registers, shared_bytes,
  spill_bytes, warning, stale, run_id
FROM winning_records;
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
COMMIT;
