// A cartoon on a plain canvas, painted from back to front, so that it needs no WebGL.
"use strict";
const scene = JSON.parse(document.getElementById("scene").textContent);
const canvas = document.getElementById("view"), pen = canvas.getContext("2d");
const STEPS = 6, HALF_WIDTHS = [0, 11, 10], TUBE = 5, STRAND = 2;  // Lengths in tenths of an Å.

const add = (a, b, k = 1) => a.map((x, i) => x + k * b[i]);
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) => [0, 1, 2].map(i => a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]);
const unit = a => a.map(x => x / (Math.hypot(...a) || 1));
const mix = (a, b, t) => add(a, add(b, a, -1), t);
const rgb = text => [1, 3, 5].map(i => parseInt(text.slice(i, i + 2), 16));

function spline(a, b, c, d, t) {
  return b.map((_, i) => b[i] + t / 2 * (c[i] - a[i]
    + t * (2 * a[i] - 5 * b[i] + 4 * c[i] - d[i] + t * (3 * (b[i] - c[i]) + d[i] - a[i]))));
}

// Short pieces of the cartoon, each between two cuts: a centre and a vector across the ribbon.
function pieces(model, frame, colour) {
  const trace = model.frames[frame], kinds = [...model.kinds[frame]].map(Number);
  const at = (list, i) => list[Math.min(Math.max(i, 0), list.length - 1)];
  const points = trace.map((p, i) =>
    kinds[i] === STRAND ? mix(p, mix(at(trace, i - 1), at(trace, i + 1), .5), .5) : p);
  let previous = [0, 0, 1];
  const sides = trace.map((p, i) => {
    const side = unit(cross(add(p, at(trace, i - 1), -1), add(at(trace, i + 1), p, -1)));
    return previous = dot(side, previous) < 0 ? side.map(x => -x) : side;
  });
  const made = [];
  for (let i = 0; i + 1 < points.length; i++) {
    if (model.breaks.includes(i)) continue;
    const isArrow = kinds[i] === STRAND && kinds[i + 1] !== STRAND;
    const cut = t => ({
      centre: spline(...[-1, 0, 1, 2].map(k => at(points, i + k)), t),
      across: unit(mix(sides[i], sides[i + 1], t)).map(x => x *
        (isArrow ? 16 * (1 - t) : HALF_WIDTHS[kinds[i]] * (1 - t) + HALF_WIDTHS[kinds[i + 1]] * t)),
    });
    for (let s = 0; s < STEPS; s++) made.push({ cuts: [cut(s / STEPS), cut((s + 1) / STEPS)], colour });
  }
  return made;
}

const everything = scene.models.slice(0, 2).flatMap(model => model.frames[0]);
const middle = everything.reduce((sum, p) => add(sum, p, 1 / everything.length), [0, 0, 0]);
const offsets = everything.map(p => add(p, middle, -1));
const radius = offsets.map(p => Math.hypot(...p)).sort((a, b) => a - b)[Math.floor(.97 * offsets.length)];
function longestAxis(points) {
  let axis = [.6, .5, .6];
  for (let round = 0; round < 30; round++) axis = unit(points.reduce((sum, p) => add(sum, p, dot(p, axis)), [0, 0, 0]));
  return axis;
}
const first = longestAxis(offsets), second = longestAxis(offsets.map(p => add(p, first, -dot(p, first))));
let axes = [first, second, cross(first, second)], shown = [];

function draw() {
  const width = canvas.width = canvas.clientWidth * 2, height = canvas.height = canvas.clientHeight * 2;
  const scale = .5 * Math.min(width, 1.1 * height) / radius;
  const seen = p => axes.map(axis => dot(axis, p));
  const trace = points => { pen.beginPath(); points.forEach(p => pen.lineTo(width / 2 + scale * p[0], height / 2 - scale * p[1])); };
  const placed = shown.map(({ cuts, colour }) => {
    const [a, b] = cuts.map(cut => seen(add(cut.centre, middle, -1))), [u, v] = cuts.map(cut => seen(cut.across));
    return { a, b, u, v, colour, depth: (a[2] + b[2]) / 2 };
  });
  pen.lineJoin = "round";
  for (const { a, b, u, v, colour, depth } of placed.sort((p, q) => p.depth - q.depth)) {
    const along = unit(add(b, a, -1)), isFlat = Math.hypot(...add(u, v)) > TUBE;
    const facing = isFlat ? Math.abs(unit(cross(along, add(u, v)))[2]) : 1 - .6 * along[2] ** 2;
    const haze = Math.min(.6, Math.max(0, .22 - .4 * depth / radius));
    const paint = light => `rgb(${mix(colour.map(x => x * light), [255, 255, 255], haze).join()})`;
    pen.lineCap = "butt";
    pen.strokeStyle = paint(.45);
    pen.lineWidth = TUBE * scale + 3;
    for (const edge of [1, -1]) { trace([add(a, u, edge), add(b, v, edge)]); pen.stroke(); }
    pen.strokeStyle = pen.fillStyle = paint(.68 + .36 * facing);
    pen.lineWidth = TUBE * scale;
    trace([add(a, u), add(b, v), add(b, v, -1), add(a, u, -1)]);
    pen.closePath();
    pen.fill();
    pen.stroke();
  }
}

let timer = null;
const play = document.getElementById("play"), slider = document.getElementById("frame");
function pause() {
  timer = clearInterval(timer);
  if (play) play.textContent = "Play morph";
}
const boxes = scene.models.map((model, index) => {
  const label = document.createElement("label"), box = document.createElement("input");
  Object.assign(box, { type: "checkbox", checked: index < 2, onchange: showModels });
  box.style.accentColor = model.colour;
  label.append(box, model.name);
  document.getElementById("models").append(label);
  return box;
});
function showModels() {
  pause();
  shown = scene.models.flatMap((model, i) => boxes[i].checked ? pieces(model, 0, rgb(model.colour)) : []);
  draw();
}
function showFrame() {
  const frame = Number(slider.value), stops = scene.morph.stops;
  const leg = Math.max(1, stops.findIndex(stop => stop[0] >= frame)), [from, to] = [stops[leg - 1], stops[leg]];
  boxes.forEach(box => box.checked = false);
  document.getElementById("stop").textContent = stops.find(stop => stop[0] === frame)?.[1] ?? `to ${to[1]}`;
  shown = pieces(scene.morph, frame, mix(rgb(from[2]), rgb(to[2]), (frame - from[0]) / (to[0] - from[0])));
  draw();
}
if (scene.morph) {
  let direction = 1;
  slider.oninput = () => { pause(); showFrame(); };
  play.onclick = () => {
    if (timer) return pause();
    play.textContent = "Pause";
    timer = setInterval(() => {
      const next = Number(slider.value) + direction;
      if (next < 0 || next > Number(slider.max)) direction = -direction;
      slider.value = Number(slider.value) + direction;
      showFrame();
    }, 70);
  };
}
canvas.onpointerdown = event => canvas.setPointerCapture(event.pointerId);
canvas.onpointermove = event => {
  if (!event.buttons) return;
  for (const [i, angle] of [[0, event.movementX / 120], [1, -event.movementY / 120]]) {
    const turned = (a, b, sign) => add(a.map(x => x * Math.cos(angle)), b, sign * Math.sin(angle));
    [axes[i], axes[2]] = [turned(axes[i], axes[2], 1), turned(axes[2], axes[i], -1)];
  }
  draw();
};
window.onresize = draw;
showModels();

for (const link of document.querySelectorAll("a[data-figure]")) {
  const text = new XMLSerializer().serializeToString(link.closest("figure").querySelector("svg"));
  link.href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
}
