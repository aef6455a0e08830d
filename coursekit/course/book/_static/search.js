// Changes the order and the snippets of Sphinx's search. Loaded on the search page only.

// The lectures write ck.name for coursekit.name.
const query = (new URLSearchParams(location.search).get("q") ?? "").trim().toLowerCase().replace(/^ck\./, "");

// Sphinx's searchtools.js comes after this script, and searches when the page is ready.
document.addEventListener("DOMContentLoaded", () => {
  const parse = Search._parseQuery;
  Search._parseQuery = () => parse(query);

  // Sphinx gives a page this score for any one word of the query in any heading.
  Scorer.title = Scorer.partialTitle = 7;
  Scorer.score = ([page, title, , , score, , kind]) => {
    if (kind === "object") {
      // A function comes high only if it is asked for by name, and a member of a class after it.
      const isNamed = `.${title.toLowerCase()}`.endsWith(`.${query}`);
      return isNamed ? (/^coursekit\.(sample_size\.)?\w+$/.test(title) ? 50 : 8) : 1;
    }
    const { alltitles, docnames } = Search._index;
    const headings = Object.entries(alltitles).filter(
      ([heading, places]) => heading.toLowerCase().includes(query) && places.some(([file]) => docnames[file] === page),
    );
    // Among equals the lectures come first, and of those the earliest.
    const lecture = page.match(/^notebooks\/(\d+)/);
    return score + (headings.length && 10 + headings.length) + (lecture ? 3 - lecture[1] / 100 : 0);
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
      const words = splitQuery(text);
      return text.includes(query) + [...stems].filter((stem) => words.some((word) => word.startsWith(stem))).length;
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
