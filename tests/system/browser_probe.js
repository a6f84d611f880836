// Added to a report: uses the page as a reader would, and writes down what it shows.
{
  const texts = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent);
  const sortBy = (name) => {
    const at = texts("#results th").indexOf(name);
    document.querySelectorAll("#results th button")[at].click();
    return texts(`#results td:nth-child(${at + 1})`).join(" ");
  };
  const isDrawn = (canvas) =>
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
  const points = (id) => Chart.getChart(id).data.datasets.flatMap((set) => set.data).filter((p) => p.row);

  const seen = [
    `title: ${document.title}`,
    `markup: ${document.querySelectorAll("img, i").length}`,
    `labels as text: ${texts("#results td, summary").filter((text) => text.includes("script><img")).length}`,
    `requests: ${performance.getEntriesByType("resource").length}`,
    `up: ${sortBy("Median µs")}`,
    `down: ${sortBy("Median µs")}`,
    `speed-ups: ${sortBy("Speed-up").trim()}`,
    `race: ${texts("#races td.number").filter(Boolean).slice(0, 6).join(" ")}`,
    `why: ${texts("#results .why").some((text) => text.includes("throttled by power cap"))}`,
    `drawn: ${[...document.querySelectorAll("canvas")].map(isDrawn)}`,
    `roofline: ${points("roofline").filter((p) => p.row.label === "prefill").map((p) => [p.x, Math.round(p.y)]).join(" ")}`,
    `lengths: ${points("lengths").map((p) => p.x).sort()}`,
    `maps: ${texts("#maps-0 caption").join("; ")}`,
    `cells: ${texts("#maps-0 td").join("; ")}`,
    `faults: ${texts("#maps-0 .failed").join("; ")}`,
    `reasons: ${texts("#maps-0 li.excluded")}`,
    `conditions: ${["580.1", "989 (rated)", "power cap", "node1"].map((text) => texts("#conditions td, #runs td").includes(text))}`,
    `a long legend is whole: ${showsLongLegend()}`,
  ];
  document.body.replaceChildren(`\n${seen.join("\n").replace(/[<>]/g, "|")}\n`);
}

function showsLongLegend() {
  const markup = '<div class="chart"><canvas id="crowded"></canvas></div>';
  document.getElementById("charts").insertAdjacentHTML("beforeend", markup);
  const label = (_, index) => ({ label: `series ${index} `.repeat(5), data: [] });
  drawChart("crowded", Array.from({ length: 80 }, label), {}, {});
  const { legend, height, chartArea } = Chart.getChart("crowded");
  return legend.legendHitBoxes.at(-1).top < height && chartArea.height > 200;
}
