-- Written by release 0.1.0, and printed by sqlite3's .dump; only the names of the host, a folder
-- and the CPU were changed. The GPU rows were merged from that release's results/h200.json.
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
INSERT INTO runs VALUES(1,'1652792296-1932078072-166582047-2021835312','2026-12-25T19:17:00Z','node1','fmha-bench --device cpu --peak-tflops 0.2 --shape heads=2,seqlen=64,head_dim=32 --config tile_m=16');
INSERT INTO runs VALUES(2,'1831198727-223049854-2932005948-3004313543','2026-12-25T19:17:01Z','node1','fmha-bench --device cpu --peak-tflops 0.2 --shape heads=2,seqlen=64,head_dim=32 --config tile_m=16');
INSERT INTO runs VALUES(3,'1688976217-1219163726-4258246973-780705599','2026-12-25T19:17:01Z','node1','fmha-tune --device cpu --peak-tflops 0.2 --shape label=small,heads=2,seqlen=64,head_dim=32 --search warm.yaml');
INSERT INTO runs VALUES(4,'1343041329-1821438038-2818281688-2665248911','2026-12-25T19:17:02Z','node1','fmha-tune --device cpu --peak-tflops 0.2 --shape heads=2,seqlen=64,head_dim=32 --search cold.yaml --flush-cache');
INSERT INTO runs VALUES(5,'17222329-2333448191-3508464572-22823971','2026-12-25T19:17:03Z','node1','fmha-tune --device cpu --peak-tflops 0.2 --search cold.yaml --shape label=paged,batch=2,heads=4,kv_heads=2,head_dim=32,head_dim_v=16,dtype=bf16,mask=causal,window=24,scale=0.25,softcap=30,sinks=true,layout=bshd,seqlens_q=[8 3],seqlens_k=[20 48],page_size=16,lse=true');
INSERT INTO runs VALUES(6,'1640110494-2550827599-2465757165-311905480','2026-12-25T19:17:03Z','node1','fmha-tune --device cpu --peak-tflops 0.2 --search fused.yaml --shape op=rmsnorm_residual,rows=8,features=256,eps=1e-5,write_residual=true --shape op=geglu,gelu=erf,rows=8,features=256');
INSERT INTO runs VALUES(7,'2310368064-771473994-169503536-1127272593','2026-12-25T19:17:04Z','node1','fmha-bench --device cpu --peak-tflops 0.2 --shape op=geglu,gelu=erf,rows=8,features=256');
INSERT INTO runs VALUES(8,'1394567451-2862123404-3624493064-3349024552','2026-12-25T19:17:04Z','node1','fmha-tune --device cpu --peak-tflops 0.2 --lib probe.so --shape heads=1,seqlen=8,head_dim=24');
INSERT INTO runs VALUES(9,'2475072986-1836235006-1095187612-3906499192','2026-12-25T19:17:04Z','node1','fmha-tune --device cpu --peak-tflops 0.2 --lib probe.so --shape heads=1,seqlen=8,head_dim=16');
INSERT INTO runs VALUES(10,'1354710175-284852987-2351117759-1154428413','2026-12-25T19:17:05Z','node1','fmha-tune --device cpu --peak-tflops 0.2 --lib probe.so --shape heads=1,seqlen=8,head_dim=16');
INSERT INTO runs VALUES(11,'848380893-1547354623-1162006554-3513938679','2026-12-25T19:17:05Z','node1','fmha-db merge h200.json');
CREATE TABLE devices (
  device_id INTEGER PRIMARY KEY,
  device    TEXT NOT NULL,
  arch      TEXT NOT NULL,
  units     INTEGER NOT NULL,
  UNIQUE (device, arch, units)
) STRICT;
INSERT INTO devices VALUES(1,'Released CPU','avx2',2);
INSERT INTO devices VALUES(2,'NVIDIA H200','sm_90',132);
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
INSERT INTO problems VALUES(1,'batch=1,heads=2,kv_heads=2,seqlen_q=64,seqlen_k=64,head_dim=32,head_dim_v=32,dtype=fp16','attention','fp16',1,2,2,64,64,32,32,'none',NULL,NULL,NULL,0,'bhsd',NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,1048576,32768);
INSERT INTO problems VALUES(2,'batch=2,heads=4,kv_heads=2,seqlen_q=8,seqlen_k=48,head_dim=32,head_dim_v=16,dtype=bf16,mask=causal,window=24,scale=0.25,softcap=30,sinks=true,layout=bshd,seqlens_q=[8 3],seqlens_k=[20 48],page_size=16,lse=true','attention','bf16',2,4,2,8,48,32,16,'causal',24,0.25,30.0,1,'bshd','[8,3]','[20,48]',16,1,NULL,NULL,NULL,NULL,NULL,78336,13280);
INSERT INTO problems VALUES(3,'op=rmsnorm_residual,dtype=fp16,rows=8,features=256,eps=1e-05,write_residual=true','rmsnorm_residual','fp16',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,8,256,1.0000000000000000817e-05,NULL,1,10240,16896);
INSERT INTO problems VALUES(4,'op=geglu,dtype=fp16,rows=8,features=256,gelu=erf','geglu','fp16',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,8,256,NULL,'erf',NULL,4096,12288);
INSERT INTO problems VALUES(5,'batch=1,heads=1,kv_heads=1,seqlen_q=8,seqlen_k=8,head_dim=24,head_dim_v=24,dtype=fp16','attention','fp16',1,1,1,8,8,24,24,'none',NULL,NULL,NULL,0,'bhsd',NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,6144,1536);
INSERT INTO problems VALUES(6,'batch=1,heads=1,kv_heads=1,seqlen_q=8,seqlen_k=8,head_dim=16,head_dim_v=16,dtype=fp16','attention','fp16',1,1,1,8,8,16,16,'none',NULL,NULL,NULL,0,'bhsd',NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,4096,1024);
INSERT INTO problems VALUES(7,'batch=1,heads=32,kv_heads=8,seqlen_q=1,seqlen_k=1024,head_dim=128,head_dim_v=128,dtype=bf16','attention','bf16',1,32,8,1,1024,128,128,'none',NULL,NULL,NULL,0,'bhsd',NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,16777216,4210688);
INSERT INTO problems VALUES(8,'batch=1,heads=8,kv_heads=8,seqlen_q=64,seqlen_k=64,head_dim=128,head_dim_v=128,dtype=fp16','attention','fp16',1,8,8,64,64,128,128,'none',NULL,NULL,NULL,0,'bhsd',NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,16777216,524288);
INSERT INTO problems VALUES(9,'batch=4,heads=8,kv_heads=8,seqlen_q=1024,seqlen_k=1024,head_dim=128,head_dim_v=128,dtype=fp16','attention','fp16',4,8,8,1024,1024,128,128,'none',NULL,NULL,NULL,0,'bhsd',NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,17179869184,33554432);
INSERT INTO problems VALUES(10,'batch=4,heads=8,kv_heads=8,seqlen_q=4096,seqlen_k=4096,head_dim=128,head_dim_v=128,dtype=fp16','attention','fp16',4,8,8,4096,4096,128,128,'none',NULL,NULL,NULL,0,'bhsd',NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,274877906944,134217728);
CREATE TABLE contests (
  contest_id  INTEGER PRIMARY KEY,
  device_id   INTEGER NOT NULL REFERENCES devices,
  problem_id  INTEGER NOT NULL REFERENCES problems,
  cache_mode  TEXT NOT NULL,
  load_mode   TEXT NOT NULL,
  named_stamp INTEGER NOT NULL DEFAULT 0,  -- When its winners were last named.
  UNIQUE (device_id, problem_id, cache_mode, load_mode)
) STRICT;
INSERT INTO contests VALUES(1,1,1,'warm','burst',1798226222355767);
INSERT INTO contests VALUES(2,1,1,'cold','burst',1798226223309876);
INSERT INTO contests VALUES(3,1,2,'warm','burst',1798226223725497);
INSERT INTO contests VALUES(4,1,3,'warm','burst',1798226224123285);
INSERT INTO contests VALUES(5,1,4,'warm','burst',1798226224147798);
INSERT INTO contests VALUES(6,1,5,'warm','burst',0);
INSERT INTO contests VALUES(7,1,6,'warm','burst',0);
INSERT INTO contests VALUES(8,2,7,'cold','burst',1798214863000000);
INSERT INTO contests VALUES(9,2,8,'warm','burst',1798214838000000);
INSERT INTO contests VALUES(10,2,9,'warm','burst',1798214801000000);
INSERT INTO contests VALUES(11,2,9,'warm','sustained',1798215171000000);
INSERT INTO contests VALUES(12,2,10,'warm','burst',1798214817000000);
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
INSERT INTO entrants VALUES(1,1,'cpu/flash','1e0e3dd559a3d15c','GNU 12.2.0, Highway 1.0.3','',1798226222358349);
INSERT INTO entrants VALUES(2,2,'cpu/flash','1e0e3dd559a3d15c','GNU 12.2.0, Highway 1.0.3','',1798226223309876);
INSERT INTO entrants VALUES(3,3,'cpu/flash','1e0e3dd559a3d15c','GNU 12.2.0, Highway 1.0.3','',1798226223725497);
INSERT INTO entrants VALUES(4,4,'cpu/fused','fd5e733e4fe5c0ea','GNU 12.2.0, Highway 1.0.3','',1798226224123285);
INSERT INTO entrants VALUES(5,5,'cpu/fused','fd5e733e4fe5c0ea','GNU 12.2.0, Highway 1.0.3','',1798226224147798);
INSERT INTO entrants VALUES(6,5,'cpu/separate','fd5e733e4fe5c0ea','GNU 12.2.0, Highway 1.0.3','',0);
INSERT INTO entrants VALUES(7,6,'','','','',1798226224781628);
INSERT INTO entrants VALUES(8,7,'user/probe','6c07d0999bc80801','prebuilt','',1798226225346545);
INSERT INTO entrants VALUES(9,7,'user/probe','19d9b3e5bcebc848','prebuilt','',1798226225806650);
INSERT INTO entrants VALUES(10,8,'cuda/decode','24457ff6ec2bab7a','nvrtc 13.0+6845dd0','580.178.04',1798214863000000);
INSERT INTO entrants VALUES(11,8,'cuda/hopper','f12bb6f2984c9bb0','nvrtc 13.0+6845dd0','580.178.04',1798214863000000);
INSERT INTO entrants VALUES(12,8,'cuda/mma','f5b164c2c12885fb','nvrtc 13.0+6845dd0','580.178.04',1798214863000000);
INSERT INTO entrants VALUES(13,9,'cuda/decode','24457ff6ec2bab7a','nvrtc 13.0+6845dd0','580.178.04',1798214838000000);
INSERT INTO entrants VALUES(14,9,'cuda/hopper','f12bb6f2984c9bb0','nvrtc 13.0+6845dd0','580.178.04',1798214838000000);
INSERT INTO entrants VALUES(15,9,'cuda/mma','f5b164c2c12885fb','nvrtc 13.0+6845dd0','580.178.04',1798214838000000);
INSERT INTO entrants VALUES(16,10,'cuda/hopper','f12bb6f2984c9bb0','nvrtc 13.0+6845dd0','580.178.04',1798214801000000);
INSERT INTO entrants VALUES(17,10,'cuda/mma','f5b164c2c12885fb','nvrtc 13.0+6845dd0','580.178.04',1798214801000000);
INSERT INTO entrants VALUES(18,11,'cuda/hopper','f12bb6f2984c9bb0','nvrtc 13.0+6845dd0','580.178.04',1798215171000000);
INSERT INTO entrants VALUES(19,11,'cuda/mma','f5b164c2c12885fb','nvrtc 13.0+6845dd0','580.178.04',1798215171000000);
INSERT INTO entrants VALUES(20,12,'cuda/hopper','f12bb6f2984c9bb0','nvrtc 13.0+6845dd0','580.178.04',1798214817000000);
INSERT INTO entrants VALUES(21,12,'cuda/mma','f5b164c2c12885fb','nvrtc 13.0+6845dd0','580.178.04',1798214817000000);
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
INSERT INTO results VALUES(1,1,1,1798226221506507,'','{"occupancy":1,"tile_m":16,"tile_n":128}','bench',0,'ok',NULL,20,52.344374999999999432,58.893375000000006023,58.778374999999996931,65.971249999999997727,3.7912047748356778598,0.00024014711380004882812,'full',0.2000000000000000111,'given',14.280389805276110237,NULL,NULL,'2026-12-25T19:17:01Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(2,1,2,1798226221918836,'','{"occupancy":1,"tile_m":16,"tile_n":128}','bench',0,'ok',NULL,20,51.041428571428575367,57.031292857142851459,56.120928571428564169,66.222714285714289416,4.4107972062401286095,0.00024014711380004882812,'full',0.2000000000000000111,'given',14.043722455129504567,NULL,NULL,'2026-12-25T19:17:01Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(3,1,3,1798226222355767,'small','{"occupancy":1,"tile_m":32,"tile_n":16}','tune',0,'ok',NULL,20,45.443857142857147835,53.648378571428565917,54.070642857142857452,62.846428571428575083,3.9917390402648638136,0.00024014711380004882812,'full',0.2000000000000000111,'given',14.371656925259982173,NULL,NULL,'2026-12-25T19:17:02Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(4,1,3,1798226222310740,'small','{"occupancy":1,"tile_m":17,"tile_n":16}','tune',0,'infeasible','tile_m (17) must be a multiple of 16 from 16 to 2048',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'none',NULL,NULL,NULL,NULL,NULL,'2026-12-25T19:17:01Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(5,1,3,1798226222310794,'small','{"occupancy":1,"tile_m":17,"tile_n":24}','tune',0,'infeasible','tile_m (17) must be a multiple of 16 from 16 to 2048',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'none',NULL,NULL,NULL,NULL,NULL,'2026-12-25T19:17:01Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(6,1,3,1798226222358349,'small','{"occupancy":1,"tile_m":32,"tile_n":24}','tune',0,'ok',NULL,24,44.227444444444444114,57.170629629629644342,54.433166666666664922,140.74066666666666947,18.604604634893036063,0.00024014711380004882812,'full',0.2000000000000000111,'given',14.371656925259982173,NULL,NULL,'2026-12-25T19:17:02Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(7,2,4,1798226223309876,'','{"occupancy":1,"tile_m":48,"tile_n":40}','tune',0,'ok',NULL,20,55.770874999999996645,59.355993750000003218,59.304999999999999716,65.337500000000005686,2.8872274357216629603,0.00024014711380004882812,'full',0.2000000000000000111,'given',14.431227546026168084,NULL,NULL,'2026-12-25T19:17:03Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(8,3,5,1798226223725497,'paged','{"occupancy":1,"tile_m":48,"tile_n":40}','tune',0,'ok',NULL,20,22.642444444444446815,24.441161111111103566,24.642305555555555685,28.190055555555556311,1.3281776492862986671,0.0019401311874389648437,'full',0.2000000000000000111,'given',13.976111988504031913,NULL,NULL,'2026-12-25T19:17:03Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(9,4,6,1798226224123285,'','{"block":8192}','tune',0,'ok',NULL,20,2.0119765625000001207,2.2172035156250005094,2.143941406249999737,2.7847499999999998365,0.20011208398272575803,0.001953125,'full',0.2000000000000000111,'given',14.716391412201021537,NULL,NULL,'2026-12-25T19:17:04Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(10,5,6,1798226224147798,'','{"block":8192}','tune',0,'ok',NULL,20,3.1718046874999998863,3.2855394531250006195,3.1826484375000001492,3.6098984375000000568,0.13981570907660448299,0.00098323822021484375,'full',0.2000000000000000111,'given',14.716391412201021537,NULL,NULL,'2026-12-25T19:17:04Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(11,5,7,1798226224587825,'','{"block":8192}','bench',0,'ok',NULL,20,4.4308351648351651519,4.717041208791208362,4.7384450549450551903,5.0043296703296702432,0.16532076349067342802,0.00098323822021484375,'full',0.2000000000000000111,'given',14.422384366452392967,NULL,NULL,'2026-12-25T19:17:04Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(12,6,7,1798226224588693,'','{"block":2048}','bench',1,'ok',NULL,20,4.8248144329896911486,5.1301984536082487764,5.0904226804123720029,5.5239690721649488125,0.22538985738506789324,0.001697063446044921875,'full',0.2000000000000000111,'given',14.422384366452392967,NULL,NULL,'2026-12-25T19:17:04Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(13,7,8,1798226224781628,'','{}','tune',0,'unsupported','not 24',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'none',NULL,NULL,NULL,NULL,NULL,'2026-12-25T19:17:04Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(14,8,9,1798226225342875,'','{"fault":0,"width":7}','tune',0,'wrong_result','on sharp inputs o[0, 0, 0, 0] is -nan, not -1.55762 ± 0.00098; reproduce with: fmha-bench --shape batch=1,heads=1,kv_heads=1,seqlen_q=8,seqlen_k=8,head_dim=16,head_dim_v=16,dtype=fp16 --device cpu --lib /home/user/probe.so --config fault=0,width=7',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'none',NULL,NULL,NULL,NULL,NULL,'2026-12-25T19:17:05Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(15,8,9,1798226225343343,'','{"fault":1,"width":7}','tune',0,'infeasible','it does not fit',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'none',NULL,NULL,NULL,NULL,NULL,'2026-12-25T19:17:04Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(16,8,9,1798226225346545,'','{"fault":2,"width":7}','tune',0,'crashed','the library failed to launch: it failed; reproduce with: fmha-bench --shape batch=1,heads=1,kv_heads=1,seqlen_q=8,seqlen_k=8,head_dim=16,head_dim_v=16,dtype=fp16 --device cpu --lib /home/user/probe.so --config fault=2,width=7',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'none',NULL,NULL,NULL,NULL,NULL,'2026-12-25T19:17:05Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(17,9,10,1798226225802810,'','{"fault":0,"width":7}','tune',0,'wrong_result','on sharp inputs o[0, 0, 0, 0] is -nan, not -1.55762 ± 0.00098; reproduce with: fmha-bench --shape batch=1,heads=1,kv_heads=1,seqlen_q=8,seqlen_k=8,head_dim=16,head_dim_v=16,dtype=fp16 --device cpu --lib /home/user/probe.so --config fault=0,width=7',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'none',NULL,NULL,NULL,NULL,NULL,'2026-12-25T19:17:05Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(18,9,10,1798226225803542,'','{"fault":1,"width":7}','tune',0,'infeasible','it does not fit',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'none',NULL,NULL,NULL,NULL,NULL,'2026-12-25T19:17:05Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(19,9,10,1798226225806650,'','{"fault":2,"width":7}','tune',0,'crashed','the library failed to launch: it failed; reproduce with: fmha-bench --shape batch=1,heads=1,kv_heads=1,seqlen_q=8,seqlen_k=8,head_dim=16,head_dim_v=16,dtype=fp16 --device cpu --lib /home/user/probe.so --config fault=2,width=7',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'none',NULL,NULL,NULL,NULL,NULL,'2026-12-25T19:17:05Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO results VALUES(20,10,11,1798214863000000,'','{"cluster":1,"occupancy":2,"splits":8,"stages":3,"tile_m":16,"tile_n":128}','tune',0,'ok',NULL,20,3.9044000208377838134,3.9255799725651741027,3.9168000221252441406,3.9856001734733581542,0.022814801120876231771,0.00058667361736297607421,'full',989.0,'rated',4814.3040000000000872,1980,NULL,'2026-12-25T16:07:43Z','{"batch":16,"heads":256,"kv_heads":128,"seqlen_k":1073741824,"seqlen_q":8}',189,111112,0,NULL);
INSERT INTO results VALUES(21,11,11,1798214863000000,'','{"occupancy":1,"q_registers":1,"splits":4,"stages":5,"tile_m":128,"tile_n":128}','tune',0,'ok',NULL,20,8.2185534720725197388,8.2586553502590103192,8.2549788850419059116,8.3159151229452579201,0.026445875833925536896,0.00062443315982818603515,'full',989.0,'rated',4814.3040000000000872,1980,NULL,'2026-12-25T16:07:43Z','{"batch":512,"heads":8192,"kv_heads":8192,"seqlen_k":2097152,"seqlen_q":256}',168,229488,0,NULL);
INSERT INTO results VALUES(22,12,11,1798214863000000,'','{"occupancy":2,"q_registers":1,"stages":3,"tile_m":64,"tile_n":128}','tune',0,'ok',NULL,20,18.455040454864501953,18.50956803560256958,18.499200344085693359,18.580479621887207031,0.04033067797714132846,0.00064729154109954833984,'full',989.0,'rated',4814.3040000000000872,1980,NULL,'2026-12-25T16:07:43Z','{"batch":512,"heads":8192,"kv_heads":8192,"seqlen_k":2097152,"seqlen_q":256}',255,114688,0,NULL);
INSERT INTO results VALUES(23,13,11,1798214838000000,'tiny','{"cluster":0,"occupancy":2,"splits":1,"stages":6,"tile_m":16,"tile_n":64}','tune',0,'ok',NULL,20,2.5628829324567639069,2.5749621224832965893,2.567639624750292171,2.6323604691135988886,0.017525672700112508717,0.00042235851287841796875,'full',989.0,'rated',4814.3040000000000872,1980,NULL,'2026-12-25T16:07:18Z','{"batch":2,"heads":16,"kv_heads":16,"seqlen_k":1073741824,"seqlen_q":64}',175,102408,0,NULL);
INSERT INTO results VALUES(24,14,11,1798214838000000,'tiny','{"occupancy":2,"q_registers":1,"splits":0,"stages":5,"tile_m":64,"tile_n":64}','tune',0,'ok',NULL,20,2.7829332484139337466,2.7956622011131706528,2.7907556957668728792,2.8291556570265026238,0.012480287356362871134,0.00042235851287841796875,'full',989.0,'rated',4814.3040000000000872,1980,NULL,'2026-12-25T16:07:18Z','{"batch":128,"heads":1024,"kv_heads":1024,"seqlen_k":2097152,"seqlen_q":8192}',128,114784,0,NULL);
INSERT INTO results VALUES(25,15,11,1798214838000000,'tiny','{"occupancy":2,"q_registers":1,"stages":4,"tile_m":64,"tile_n":64}','tune',0,'ok',NULL,20,3.1542857082522646194,3.1820571392166376867,3.1629387213259327893,3.3502040468916600701,0.0444594784933153922,0.00042235851287841796875,'full',989.0,'rated',4814.3040000000000872,1980,NULL,'2026-12-25T16:07:18Z','{"batch":128,"heads":1024,"kv_heads":1024,"seqlen_k":2097152,"seqlen_q":8192}',199,81920,0,NULL);
INSERT INTO results VALUES(26,16,11,1798214801000000,'','{"occupancy":1,"q_registers":1,"splits":0,"stages":4,"tile_m":128,"tile_n":128}','tune',0,'ok',NULL,20,25.175579284366808251,25.258357744467886617,25.240420510894374217,25.465262563605058688,0.071699476730806954716,0.00019481778144836425781,'full',989.0,'rated',4814.3040000000000872,1980,NULL,'2026-12-25T16:06:41Z','{"batch":128,"heads":256,"kv_heads":256,"seqlen_k":2097152,"seqlen_q":32768}',168,196704,0,NULL);
INSERT INTO results VALUES(27,17,11,1798214801000000,'','{"occupancy":2,"q_registers":0,"stages":4,"tile_m":128,"tile_n":64}','tune',0,'ok',NULL,20,46.152727170424029169,46.315781907601802913,46.270546588030725841,46.676364811983972911,0.1560598202766487752,0.00019481778144836425781,'full',989.0,'rated',4814.3040000000000872,1980,NULL,'2026-12-25T16:06:41Z','{"batch":128,"heads":256,"kv_heads":256,"seqlen_k":2097152,"seqlen_q":32768}',255,98304,0,NULL);
INSERT INTO results VALUES(28,18,11,1798215171000000,'','{"occupancy":1,"q_registers":1,"splits":0,"stages":3,"tile_m":128,"tile_n":128}','tune',0,'ok',NULL,20,25.688957796789775756,26.587998811664526499,26.154092161221171863,28.19160883712623189,0.8449788344148750907,0.00019481778144836425781,'full',989.0,'rated',4814.3040000000000872,1905,'power cap','2026-12-25T16:12:51Z','{"batch":128,"heads":256,"kv_heads":256,"seqlen_k":2097152,"seqlen_q":32768}',168,163920,0,NULL);
INSERT INTO results VALUES(29,19,11,1798215171000000,'','{"occupancy":2,"q_registers":0,"stages":4,"tile_m":128,"tile_n":64}','tune',0,'ok',NULL,20,47.344554861386619394,49.943862187574453058,50.131704178574963749,54.087127429066285343,2.0162981716507535345,0.00019481778144836425781,'full',989.0,'rated',4814.3040000000000872,1905,'power cap','2026-12-25T16:12:51Z','{"batch":128,"heads":256,"kv_heads":256,"seqlen_k":2097152,"seqlen_q":32768}',255,98304,0,NULL);
INSERT INTO results VALUES(30,20,11,1798214817000000,'','{"occupancy":1,"q_registers":0,"splits":0,"stages":8,"tile_m":192,"tile_n":64}','tune',0,'ok',NULL,20,357.23200440406799316,358.02800357341766357,358.00801217555999755,358.72000455856323242,0.44065635138023573347,7.7396631240844726562e-05,'full',989.0,'rated',4814.3040000000000872,1980,NULL,'2026-12-25T16:06:57Z','{"batch":128,"heads":128,"kv_heads":128,"seqlen_k":2097152,"seqlen_q":65536}',128,229552,0,NULL);
INSERT INTO results VALUES(31,21,11,1798214817000000,'','{"occupancy":2,"q_registers":0,"stages":4,"tile_m":128,"tile_n":64}','tune',0,'ok',NULL,20,667.58400201797485351,667.98079609870910644,667.93599724769592285,668.70397329330444335,0.29555024071002528041,7.7396631240844726562e-05,'full',989.0,'rated',4814.3040000000000872,1980,NULL,'2026-12-25T16:06:57Z','{"batch":128,"heads":128,"kv_heads":128,"seqlen_k":2097152,"seqlen_q":65536}',255,98304,0,NULL);
CREATE TABLE winners (
  result_id  INTEGER PRIMARY KEY REFERENCES results,
  contest_id INTEGER NOT NULL REFERENCES contests,
  place      INTEGER NOT NULL,  -- Among the families' winners; 0 is the best.
  -- The keys that a problem must share with the winner, which are all but its sizes. Those must be
  -- within the result's size_limits.
  valid_for  TEXT NOT NULL,
  UNIQUE (contest_id, place)
) STRICT;
INSERT INTO winners VALUES(3,1,0,'head_dim=32,head_dim_v=32,dtype=fp16');
INSERT INTO winners VALUES(7,2,0,'head_dim=32,head_dim_v=32,dtype=fp16');
INSERT INTO winners VALUES(8,3,0,'head_dim=32,head_dim_v=16,dtype=bf16,mask=causal,window=24,scale=0.25,softcap=30,sinks=true,layout=bshd,seqlens_q=[0],seqlens_k=[0],page_size=16,lse=true');
INSERT INTO winners VALUES(9,4,0,'op=rmsnorm_residual,dtype=fp16,eps=1e-05,write_residual=true');
INSERT INTO winners VALUES(10,5,0,'op=geglu,dtype=fp16,gelu=erf');
INSERT INTO winners VALUES(20,8,0,'head_dim=128,head_dim_v=128,dtype=bf16');
INSERT INTO winners VALUES(21,8,1,'head_dim=128,head_dim_v=128,dtype=bf16');
INSERT INTO winners VALUES(22,8,2,'head_dim=128,head_dim_v=128,dtype=bf16');
INSERT INTO winners VALUES(23,9,0,'head_dim=128,head_dim_v=128,dtype=fp16');
INSERT INTO winners VALUES(24,9,1,'head_dim=128,head_dim_v=128,dtype=fp16');
INSERT INTO winners VALUES(25,9,2,'head_dim=128,head_dim_v=128,dtype=fp16');
INSERT INTO winners VALUES(26,10,0,'head_dim=128,head_dim_v=128,dtype=fp16');
INSERT INTO winners VALUES(27,10,1,'head_dim=128,head_dim_v=128,dtype=fp16');
INSERT INTO winners VALUES(28,11,0,'head_dim=128,head_dim_v=128,dtype=fp16');
INSERT INTO winners VALUES(29,11,1,'head_dim=128,head_dim_v=128,dtype=fp16');
INSERT INTO winners VALUES(30,12,0,'head_dim=128,head_dim_v=128,dtype=fp16');
INSERT INTO winners VALUES(31,12,1,'head_dim=128,head_dim_v=128,dtype=fp16');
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
