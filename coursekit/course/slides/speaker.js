// Shows the notes of the slide that is on the screen in a second window. A slide's footer, with
// the lecture's title and a number, is the same in the deck and in the page of notes.

const CLICKER = ["PageDown", "PageUp", " "];

const onScreen = () => document.querySelector(".jp-Deck .jp-deck-mod-onscreen .slide-footer");

function openNotes(model) {
  const notes = window.open("", "coursekit-notes", "popup,width=1100,height=700");
  if (!notes) return;
  const page = notes.document;
  page.open();
  page.write(model.get("page"));
  page.close();
  const pages = [...page.querySelectorAll("section")];
  const follow = () => {
    const footer = onScreen()?.textContent;
    const current = pages.find((part) => part.querySelector(".slide-footer").textContent === footer);
    if (!current || current.className === "current") return;
    for (const part of pages) part.className = part === current ? "current" : "";
    notes.scrollTo(0, 0);
  };
  notes.setInterval(follow, 100);
  // The clicker's keys go to whichever window has the focus.
  page.onkeydown = (event) => {
    if (!CLICKER.includes(event.key) || !onScreen()) return;
    event.preventDefault();
    const { key, keyCode, shiftKey } = event;
    const copy = new KeyboardEvent("keydown", { key, keyCode, shiftKey, bubbles: true });
    onScreen().closest(".jp-Cell").dispatchEvent(copy);
  };
}

function initialize({ model }) {
  const listen = (event) => {
    const isPlainN = event.key.toLowerCase() === "n" && !(event.ctrlKey || event.metaKey || event.altKey);
    const isOurs = onScreen()?.textContent.startsWith(`${model.get("title")} · `);
    if (isPlainN && isOurs && event.target.tagName !== "SELECT") openNotes(model);
  };
  window.addEventListener("keydown", listen, true);
  return () => window.removeEventListener("keydown", listen, true);
}

function render({ model, el }) {
  const button = el.appendChild(document.createElement("button"));
  button.textContent = "Open the speaker's notes (or press N while presenting)";
  button.onclick = () => openNotes(model);
}

export default { initialize, render };
