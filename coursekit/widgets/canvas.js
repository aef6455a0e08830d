// Shows the frames that the kernel draws, with a handle over each point that can be dragged.
// Positions are shares of the picture's width and height, measured from its top left corner.

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function addHandle(model, stage, name) {
  const handle = document.createElement("button");
  handle.className = "coursekit-handle";
  handle.dataset.lmSuppressShortcuts = "true"; // arrow keys move the point, not the cell cursor
  handle.title = handle.ariaLabel = `${model.get("handles")[name].label}: drag, or use the arrow keys`;
  stage.append(handle);

  let position;
  let held = false;
  const place = ([x, y]) => {
    position = [x, y];
    handle.style.left = `${100 * x}%`;
    handle.style.top = `${100 * y}%`;
  };
  const move = (x, y) => {
    const [left, top, right, bottom] = model.get("handles")[name].bounds;
    place([clamp(x, left, right), clamp(y, top, bottom)]);
    // While the kernel is busy the model merges these changes, so no stale frames queue up.
    model.set("dragged", { ...model.get("dragged"), [name]: position });
    model.save_changes();
  };
  const follow = () => held || place(model.get("handles")[name].position);

  handle.onpointerdown = (event) => {
    held = true;
    handle.setPointerCapture(event.pointerId);
  };
  handle.onlostpointercapture = () => (held = false);
  handle.onpointermove = (event) => {
    if (!held) return;
    const box = stage.getBoundingClientRect();
    move((event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height);
  };
  handle.onkeydown = (event) => {
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!step) return;
    event.preventDefault();
    event.stopPropagation();
    move(position[0] + step[0] / 200, position[1] + step[1] / 100);
  };
  model.on("change:handles", follow);
  follow();
}

function render({ model, el }) {
  const stage = document.createElement("div");
  const image = document.createElement("img");
  const readout = document.createElement("p");
  stage.className = "coursekit-stage";
  readout.className = "coursekit-readout";
  readout.ariaLive = "polite";
  image.alt = model.get("alt");
  image.draggable = false;
  stage.append(image);
  el.append(stage, readout);

  const paint = () => {
    const { picture, text } = model.get("frame");
    URL.revokeObjectURL(image.src);
    image.src = URL.createObjectURL(new Blob([picture], { type: "image/jpeg" }));
    readout.textContent = text;
  };
  model.on("change:frame", paint);
  paint();
  for (const name of Object.keys(model.get("handles"))) addHandle(model, stage, name);
  return () => URL.revokeObjectURL(image.src);
}

export default { render };
