// The roofline and TFLOPS against length, drawn by Chart.js.

// Okabe and Ito's colours, which readers with any colour vision tell apart.
const palette = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
const timedResults = results.filter(isTimed);

function colourer() {
  const colours = new Map();
  return (key) => {
    if (!colours.has(key)) colours.set(key, palette[colours.size % palette.length]);
    return colours.get(key);
  };
}

function drawChart(id, datasets, x, y) {
  const describe = ({ raw, dataset }) =>
    raw.row ? `${raw.row.shape}, ${raw.row.kernel}: ${figure(raw.y)} TFLOPS` : dataset.label;
  const chart = new Chart(id, {
    type: "scatter",
    data: { datasets },
    options: {
      animation: false,
      maintainAspectRatio: false,
      scales: { x, y },
      plugins: {
        legend: {
          position: "bottom",
          maxHeight: Infinity,
          labels: { usePointStyle: true, boxWidth: 8, boxHeight: 8 },
        },
        tooltip: { callbacks: { label: describe } },
      },
    },
  });
  // The box grows with the legend, which would otherwise be cut off.
  const plotHeight = 340;
  chart.canvas.parentNode.style.height = `${plotHeight + chart.legend.height}px`;
  chart.resize();
}

const axisTitle = (text) => ({ display: true, text });

// From one power of two to another, with a tick at each.
function doublingAxis(title, values) {
  const low = Math.floor(Math.log2(values.reduce((a, b) => Math.min(a, b))));
  const high = Math.max(low + 1, Math.ceil(Math.log2(values.reduce((a, b) => Math.max(a, b)))));
  const ticks = Array.from({ length: high - low + 1 }, (_, step) => ({ value: 2 ** (low + step) }));
  return {
    type: "logarithmic",
    title: axisTitle(title),
    min: 2 ** (low - 0.1),
    max: 2 ** (high + 0.1),
    afterBuildTicks: (axis) => (axis.ticks = ticks),
    ticks: { callback: (value) => (value >= 1 ? String(value) : value.toPrecision(2)) },
  };
}

const markers = (row, colour) => ({
  borderColor: colour,
  backgroundColor: row.baseline ? "#fff" : colour,
  pointStyle: row.baseline ? "triangle" : "circle",
  pointRadius: 4,
});

// Where the device does not tell its bandwidth, the most that was measured stands in.
function roofOf(rows) {
  const most = (name) => rows.reduce((best, row) => Math.max(best, row[name] ?? 0), 0);
  const [tflops, gbps] = [most("peak_tflops") || most("tflops"), most("peak_gbps") || most("gbps")];
  const note = (name) => (most(name) ? "" : " (the most seen here)");
  const label = `${figure(tflops)} TFLOPS${note("peak_tflops")}, ${figure(gbps)} GB/s${note("peak_gbps")}`;
  return { label, ridge: (1000 * tflops) / gbps, at: (x) => Math.min(tflops, (x * gbps) / 1000) };
}

function drawRoofline() {
  const rows = timedResults.filter((row) => row.flops > 0);
  const intensity = (row) => row.flops / row.bytes;
  const devices = groupBy(rows, (row) => row.device);
  const roofs = [...devices].map(([device, own]) => ({ device, ...roofOf(own) }));
  const x = doublingAxis("FLOPs a byte", [...rows.map(intensity), ...roofs.flatMap((roof) => [roof.ridge / 2, roof.ridge * 2])]);
  const y = doublingAxis("TFLOPS", [...rows.map((row) => row.tflops), ...roofs.map((roof) => 1.1 * roof.at(x.max))]);

  const colourOf = colourer();
  const nameOf = (row) => tagged(row.kernel, row);
  const points = [...groupBy(rows, nameOf)].map(([label, own]) => ({
    label,
    data: own.map((row) => ({ x: intensity(row), y: row.tflops, row })),
    ...markers(own[0], colourOf(label)),
  }));
  const lines = roofs.map((roof) => ({
    label: `roof${devices.size > 1 ? ` of ${roof.device}` : ""}: ${roof.label}`,
    data: [x.min, roof.ridge, x.max].map((at) => ({ x: at, y: roof.at(at) })),
    showLine: true,
    borderColor: "#596473",
    borderWidth: 2,
    pointRadius: 0,
    pointStyle: "line",
  }));
  drawChart("roofline", [...points, ...lines], x, y);
}

// A line for each kind of attention and each baseline, through the fastest shape of each length.
function drawLengths() {
  const rows = timedResults.filter((row) => row.series);
  if (rows.length === 0) return document.getElementById("lengths").closest("section").remove();
  const colourOf = colourer();
  const kindOf = (row) => tagged(row.series, row);
  const nameOf = (row) => kindOf(row) + (row.baseline ? `, ${row.kernel}` : "");
  const datasets = [...groupBy(rows, nameOf)].map(([label, own]) => ({
    label,
    data: [...groupBy(own, (row) => row.seqlen_k).values()]
      .map((sameLength) => sameLength.reduce((a, b) => (b.tflops > a.tflops ? b : a)))
      .map((row) => ({ x: row.seqlen_k, y: row.tflops, row }))
      .sort((a, b) => a.x - b.x),
    showLine: true,
    borderWidth: 2,
    borderDash: own[0].baseline ? [5, 4] : [],
    ...markers(own[0], colourOf(kindOf(own[0]))),
  }));
  drawChart("lengths", datasets,
    doublingAxis("seqlen_k (the fastest shape of each length)", rows.map((row) => row.seqlen_k)),
    { title: axisTitle("TFLOPS"), beginAtZero: true });
}

if (typeof Chart === "undefined") {
  document.getElementById("charts").replaceChildren("No charts: fmha-db was built without Chart.js.");
} else if (!timedResults.some((row) => row.flops > 0)) {
  document.getElementById("charts").replaceChildren("No charts: no shape has a verified time.");
} else {
  drawRoofline();
  drawLengths();
}
