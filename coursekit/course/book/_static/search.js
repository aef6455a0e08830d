// Changes the order and the snippets of Sphinx's search. Loaded on the search page only.

const query = (new URLSearchParams(location.search).get("q") ?? "").trim().toLowerCase();

// searchtools.js comes after this script, and starts the search when the page is ready.
document.addEventListener("DOMContentLoaded", () => {
  Scorer.score = ([page, title, , , score, , kind]) => {
    // A function comes high only if it is asked for by name.
    if (kind === "object") return `.${title.toLowerCase()}`.endsWith(`.${query.replace(/^ck\./, "")}`) ? 50 : 1;
    // Among equals the lectures come first, and of those the earliest.
    const lecture = page.match(/^notebooks\/(\d+)/);
    return lecture ? score + 2 - lecture[1] / 100 : score;
  };

  // One result for each page: its best, which is the last.
  const search = Search._performSearch;
  Search._performSearch = (...terms) =>
    search(...terms).filter(
      ([page, , , , , , kind], i, all) => kind === "object" || all.findLastIndex(([other]) => other === page) === i,
    );

  // A whole paragraph, so that no formula is cut and each can be typeset.
  Search.makeSearchSummary = (html, stems, anchor) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    const target = (anchor && page.getElementById(anchor.slice(1))) || page.querySelector("article.bd-article");
    const worth = ({ textContent }) => {
      const text = textContent.toLowerCase();
      return 2 * text.includes(query) + [...stems].filter((stem) => text.includes(stem)).length;
    };
    const passages = [...target.querySelectorAll("p")].sort((a, b) => worth(b) - worth(a));
    const passage = target.closest("p") ?? passages[0];
    const summary = Object.assign(document.createElement("p"), { className: "context" });
    for (const node of passage?.childNodes ?? []) {
      summary.append(node.classList?.contains("math") ? node.cloneNode(true) : node.textContent);
    }
    MathJax.startup.promise = MathJax.startup.promise.then(() => MathJax.typesetPromise([summary]));
    return summary;
  };
});
