// A tile_m × tile_n map for each shape, kernel and occupancy. They are tables, so they stay text.

// These were never run; the other failures are faults.
const isExcluded = (point) => ["infeasible", "unsupported", "skipped", "compiled"].includes(point.status);
const failureClass = (points) => (points.every(isExcluded) ? "excluded" : "failed");
const hasTiles = (point) => "tile_m" in point.config && "tile_n" in point.config;
const placeOf = ({ kernel, config }) => [kernel, config.occupancy, config.tile_m, config.tile_n].join();

function heatCell(points, { best, winner, noteOn }) {
  const timed = points.find(isTimed);
  // Beside a config that ran, one that does not fit is no news.
  const failures = points.filter((point) => point !== timed && !(timed && isExcluded(point)));
  const cell = element("td", {
    title: points.map((p) => `${p.count} ${p.status}: ${configText(p.config)} ${p.reason}`).join("\n"),
  });
  const words = failures.map((point) => `[${noteOn(point)}]`);
  if (timed) {
    const depth = (timed.tflops / best) ** 3;
    cell.style.background = `hsl(210, 70%, ${96 - 64 * depth}%)`;
    if (depth > 0.6) cell.style.color = "#fff";
    words.unshift((winner && placeOf(timed) === placeOf(winner) ? "★ " : "") + figure(timed.tflops));
  } else if (failures.length > 0) {
    cell.className = failureClass(failures);
    words.unshift("✕");
  }
  cell.append(words.join(" "));
  return cell;
}

function heatMap(caption, points, context) {
  const axis = (name) => distinct(points.map((point) => point.config[name])).sort((a, b) => a - b);
  const [down, across] = [axis("tile_m"), axis("tile_n")];
  const at = (m, n) => points.filter(({ config }) => config.tile_m === m && config.tile_n === n);
  const heading = (text) => element("th", {}, String(text));
  return element("table", { className: "heat" },
    element("caption", {}, caption),
    element("tr", {}, heading("m \\ n"), ...across.map(heading)),
    ...down.map((m) => element("tr", {}, heading(m), ...across.map((n) => heatCell(at(m, n), context)))));
}

function heatMapsOf({ about, rows, points }) {
  const notes = new Map();
  const context = {
    best: Math.max(...points.filter(isTimed).map((point) => point.tflops)),
    winner: about.has_winner ? rows[0] : null,
    noteOn(point) {
      const text = point.status + (point.reason ? `: ${point.reason}` : "");
      if (!notes.has(text)) notes.set(text, { number: notes.size + 1, point });
      return notes.get(text).number;
    },
  };
  const captionOf = ({ kernel, config }) =>
    kernel + ("occupancy" in config ? `, occupancy ${config.occupancy}` : "");
  const maps = [...groupBy(points.filter(hasTiles), captionOf)]
    .map(([caption, group]) => heatMap(caption, group, context));

  const line = (point, text) => element("li", { className: isTimed(point) ? "" : failureClass([point]) }, text);
  const untiled = points.filter((point) => !hasTiles(point)).map((point) => line(point,
    `${point.kernel} ${configText(point.config)}: ` +
    (isTimed(point) ? `${figure(point.tflops)} TFLOPS` : `${point.status}: ${point.reason}`)));
  const explained = [...notes].map(([text, { number, point }]) => line(point, `[${number}] ${text}`));
  return [element("div", { className: "maps" }, ...maps),
          element("ul", { className: "reasons" }, ...explained, ...untiled)];
}

contests.forEach((contest, index) => {
  if (contest.points.length === 0) return;
  const { about, rows } = contest;
  const title = distinct([rows[0].label, about.shape, tagOf(about)]);
  const details = element("details", { id: `maps-${index}` }, element("summary", {}, title.join(" · ")));
  const draw = () => details.children.length === 1 && details.append(...heatMapsOf(contest));
  // Thousands of shapes would stall the page, so the later ones are drawn when they are opened.
  details.ontoggle = draw;
  if (index < 50) {
    details.open = true;
    draw();
  }
  document.getElementById("heat-maps").append(details);
});
