// Shows the frames that the kernel draws, under their sliders and menus, with a handle over each
// point that can be dragged. A handle's position is a share of the picture's width and height,
// measured from its top left corner. On the website, player.js takes the place of the kernel.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const PAUSE = 60; // milliseconds without a move, after which the kernel may draw ahead

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const least = (items, cost) => items.reduce((best, item) => (cost(item) < cost(best) ? item : best));

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// While the kernel is busy the model merges these changes, so no stale frames queue up.
function send(model, name, place) {
  const moves = model.get("moves");
  model.set("moves", { ...moves, [name]: [(moves[name]?.[0] ?? 0) + 1, place] });
  model.save_changes();
}

// A frame that answers an earlier move must not put the control back.
function follow(model, name, show) {
  const update = () => {
    const frame = model.get("frame");
    if (frame.answers[name] === model.get("moves")[name]?.[0]) show(frame);
  };
  model.on("change:frame", update);
  show(model.get("frame"));
}

function addInput(model, row, { name, label, options, menu, slow }) {
  const box = add(row, "label", { className: "coursekit-control" });
  add(box, "span", { textContent: label });
  const input = menu ? add(box, "select") : add(box, "input", { type: "range", min: 0, max: options.length - 1 });
  input.ariaLabel = label;
  if (menu) options.forEach((text, value) => add(input, "option", { text, value }));
  const value = menu ? {} : add(box, "span", { className: "coursekit-value", ariaHidden: "true" });
  const show = (text) => (value.textContent = input.ariaValueText = text);
  let timer;
  const prepare = () => {
    clearTimeout(timer);
    if (slow) timer = setTimeout(() => model.send({ prepare: name }), PAUSE);
  };
  box.onpointerenter = input.onfocus = prepare;
  input.oninput = () => {
    show(options[input.value]);
    send(model, name, Number(input.value));
    prepare();
  };
  follow(model, name, ({ inputs }) => {
    input.value = inputs[name][0];
    show(inputs[name][1]);
  });
}

function addPath(model, stage, name) {
  const svg = '<svg class="coursekit-path" viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden="true"><polyline/></svg>';
  const image = stage.querySelector("img");
  image.insertAdjacentHTML("afterend", svg);
  const line = image.nextSibling.firstChild;
  follow(model, name, ({ handles }) => line.setAttribute("points", handles[name].path.join(" ")));
}

const stopAt = (path, [x, y]) => path.indexOf(least(path, ([a, b]) => Math.hypot(a - x, b - y)));

// The neighbouring point of a path that lies in the direction of an arrow key, if either does.
function along(path, position, [right, down]) {
  const here = stopAt(path, position);
  const near = [path[here], path[here - 1], path[here + 1]].filter(Boolean);
  return least(near, ([a, b]) => -(a * right + b * down));
}

function addHandle(model, stage, name) {
  const about = () => model.get("frame").handles[name];
  if (about().path) addPath(model, stage, name); // then it can stand only at the points of that
  const handle = add(stage, "button", { className: "coursekit-handle" });
  handle.title = handle.ariaLabel = `${about().label}: drag, or use the arrow keys`;

  let position;
  let held = false;
  const place = ([x, y]) => {
    position = [x, y];
    handle.style.left = `${100 * x}%`;
    handle.style.top = `${100 * y}%`;
  };
  const move = ([x, y]) => {
    const [left, top, right, bottom] = about().bounds;
    const distance = ([a, b]) => Math.hypot((a - x) * stage.clientWidth, (b - y) * stage.clientHeight);
    if (about().path) [x, y] = least(about().path, distance);
    place([clamp(x, left, right), clamp(y, top, bottom)]);
    send(model, name, position);
  };

  handle.onpointerdown = (event) => {
    held = true;
    handle.setPointerCapture(event.pointerId);
  };
  handle.onlostpointercapture = () => (held = false);
  handle.onpointermove = (event) => {
    if (!held) return;
    const box = stage.getBoundingClientRect();
    move([(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height]);
  };
  handle.onkeydown = (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const { path, origin = position, step = [1 / 200, 1 / 100] } = about();
    if (path) return move(along(path, position, ARROWS[event.key]));
    const next = (direction, i) => {
      const steps = (position[i] - origin[i]) / step[i];
      const line = direction > 0 ? Math.floor(steps + 1e-6) : Math.ceil(steps - 1e-6);
      return direction ? origin[i] + (line + direction) * step[i] : position[i];
    };
    move(ARROWS[event.key].map(next));
  };
  follow(model, name, ({ handles }) => held || place(handles[name].position));
}

// Keys work the control that has the focus, not the notebook. A clicker's keys are handed on.
function keepKeys(el) {
  el.dataset.lmSuppressShortcuts = "true";
  el.onkeydown = (event) => {
    event.stopPropagation();
    const isPageKey = ["PageUp", "PageDown", "Escape"].includes(event.key);
    const cell = el.closest(".jp-Cell");
    const opensMenu = event.target.tagName === "SELECT" && !el.closest(".jp-Deck");
    if (!cell || !(isPageKey || (event.key === " " && !opensMenu))) return;
    event.preventDefault();
    cell.focus({ preventScroll: true });
    cell.dispatchEvent(new KeyboardEvent("keydown", event));
  };
}

function render({ model, el }) {
  keepKeys(el);
  const row = add(el, "div", { className: "coursekit-controls" });
  const stage = add(el, "div", { className: "coursekit-stage" });
  const image = add(stage, "img", { alt: model.get("alt"), draggable: false });
  const readout = add(el, "p", { className: "coursekit-readout", ariaLive: "polite" });

  const paint = () => {
    const { picture, background, text } = model.get("frame");
    URL.revokeObjectURL(image.src);
    // A recorded frame is the address of what moves, and of the background that shows through it.
    image.src = background ? picture : URL.createObjectURL(new Blob([picture], { type: "image/jpeg" }));
    if (background) image.style.background = `url("${background}") 0 0 / 100% 100%`;
    readout.textContent = text;
  };
  model.on("change:frame", paint);
  paint();
  for (const control of model.get("controls")) addInput(model, row, control);
  for (const name of Object.keys(model.get("frame").handles)) addHandle(model, stage, name);
  return () => URL.revokeObjectURL(image.src);
}

export default { render };
