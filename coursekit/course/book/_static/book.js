// Whatever scrolls sideways must be reachable from the keyboard.
window.addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  for (const box of document.querySelectorAll("article :is(div, pre, mjx-container)")) {
    const scrolls = /auto|scroll/.test(getComputedStyle(box).overflow);
    if (scrolls && (box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight)) box.tabIndex = 0;
  }
  document.body.dataset.ready = "yes";
});

// On a phone the contents are a drawer, which would stay over the section that was chosen.
document.addEventListener("click", ({ target }) => {
  const drawer = target.closest("a[href]")?.closest("dialog");
  if (!drawer) return;
  // The theme then gives the focus back to the drawer's button, which scrolls to the top.
  drawer.addEventListener("close", () => document.querySelector(":target")?.scrollIntoView(), { once: true });
  drawer.close();
});
