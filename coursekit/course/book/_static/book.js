// Whatever scrolls sideways must be reachable from the keyboard.
window.addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  for (const box of document.querySelectorAll("article :is(div, pre, mjx-container)")) {
    const scrolls = /auto|scroll/.test(getComputedStyle(box).overflow);
    if (scrolls && (box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight)) box.tabIndex = 0;
  }
  document.body.dataset.ready = "yes";
});
