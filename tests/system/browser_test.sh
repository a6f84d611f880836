#!/usr/bin/env bash
# The HTML report works in Chromium with no network.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
need chromium sqlite3

sqlite3 fmha.db <"$source_folder/tests/store/schema_1_database.sql"
"$build_folder/bin/fmha-db" report --output report.html 2>warnings
[[ ! -s warnings ]] || skip "$(<warnings)"
echo "<script>$(<"$source_folder/tests/system/browser_probe.js")</script>" >>report.html

flags=(--headless --disable-gpu --disable-background-networking --disable-component-update
  --host-resolver-rules='MAP * ~NOTFOUND' --no-proxy-server --user-data-dir="$scratch/profile"
  --enable-logging=stderr)
# Chromium will not start as root with its sandbox on.
((EUID != 0)) || flags+=(--no-sandbox)
HOME=$scratch timeout 120 chromium "${flags[@]}" --dump-dom "file://$scratch/report.html" >dom 2>log ||
  fail "Chromium failed: $(<log)"
if grep CONSOLE log; then fail "the page wrote to the console"; fi

# The first shape has 2^34 FLOPs and 2^25 bytes. Its winner took 40 us, and its baseline 44.
diff - <(sed -n '/^title: /,/^a long legend /p' dom) <<'TEXT'
title: fmha-tune report
markup: 0
labels as text: 2
requests: 0
up: 9.00 40.0 44.0 300 500
down: 500 300 44.0 40.0 9.00
speed-ups: 1.10×
race: 40.0 1.00 80.0 2.00 44.0 1.10
why: true
drawn: true,true
roofline: 512,429 512,390
lengths: 1024,1024,4096,4096
maps: cuda/hopper, occupancy 1; cuda/mma, occupancy 2
cells: 344; ✕ [1]; ★ 429; ✕ [2]; 215
faults: ✕ [1]; [1] wrong_result: o[0, 0, 0, 0] is |i|nan|/i|
reasons: [2] infeasible: needs 288 KiB of shared memory
conditions: true,true,true,true
a long legend is whole: true
TEXT
