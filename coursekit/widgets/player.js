// On the website this takes the place of the kernel: it answers the moves of canvas.js, which
// comes before it in one script, with the frames that recording.py wrote.

// Each recording's frames.js calls this, from the element that is to hold the widget.
window.playRecording = async ({ alt, names, controls, whole, stages, frames }) => {
  const { parentElement: el, src: folder } = document.currentScript;
  const state = { alt, controls, moves: {} };
  const listeners = [];
  let wanted = frames[0];
  let loading = false;

  // The frame with this control at this stop that moves the other controls least.
  function nearest(name, place) {
    const [now, stage] = wanted;
    const i = names.indexOf(name);
    const handle = stages[stage].handles[name];
    const stop = handle ? stopAt(handle.path, place) : place;
    const change = (value, j) => (value === now[j] ? 0 : 1000 + Math.abs(value - now[j]));
    const candidates = frames.filter(([setting]) => setting[i] === stop);
    return least(candidates, ([setting]) => setting.reduce((sum, value, j) => sum + change(value, j), 0));
  }

  async function load([setting, stage, picture, text]) {
    const addresses = [picture, stages[stage].background].map((name) => new URL(name, folder).href);
    // The caption waits for its picture.
    await Promise.all(addresses.map((src) => Object.assign(new Image(), { src }).decode()));
    const stop = (name) => setting[names.indexOf(name)];
    const inputs = controls.map(({ name, options }) => [name, [stop(name), options[stop(name)]]]);
    const handles = Object.entries(stages[stage].handles).map(([name, handle]) => [
      name,
      { ...handle, position: handle.path[stop(name)] },
    ]);
    return {
      picture: addresses[0],
      background: addresses[1],
      text,
      inputs: Object.fromEntries(inputs),
      handles: Object.fromEntries(handles),
    };
  }

  // One picture loads at a time. Moves that are made meanwhile merge, as they do for a busy kernel.
  async function answer() {
    if (loading) return;
    loading = true;
    for (let moves; moves !== state.moves; ) {
      moves = state.moves;
      const answers = Object.fromEntries(Object.entries(moves).map(([name, [serial]]) => [name, serial]));
      try {
        state.frame = { ...(await load(wanted)), answers };
      } catch {
        state.frame = { ...state.frame, answers, text: "That picture did not load. Check the connection, or reload the page." };
      }
      listeners.forEach((listener) => listener());
    }
    loading = false;
  }

  const model = {
    get: (key) => state[key],
    set(key, moves) {
      const name = names.find((name) => moves[name] !== state.moves[name]);
      wanted = nearest(name, moves[name][1]);
      state.moves = moves;
    },
    save_changes: answer,
    on: (event, listener) => listeners.push(listener),
  };
  state.frame = { ...(await load(wanted)), answers: {} };
  el.replaceChildren();
  render({ model, el });
  const notes = [
    "These pictures were recorded. In Jupyter you can choose any setting.",
    whole ? "" : "Here one control moves at a time: the others may go back to where they started.",
    names.length > controls.length ? "A yellow handle moves along its yellow line." : "",
  ];
  add(el, "p", { className: "coursekit-note", textContent: notes.filter(Boolean).join(" ") });
};
