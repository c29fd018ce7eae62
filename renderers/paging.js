// Measures a document and shows it a page at a time. All lengths are CSS pixels.
// biome-ignore-all lint/correctness/noUnusedVariables: tab.py calls `layOut` and `show`.

const WIDEST = 520; // Any wider, and a table's text is under 11 px on a phone of 400.
const TALLEST = 1.9; // A page's height, in widths.
let sheet, view;

function layOut(html, mostPages) {
  document.body.innerHTML = html;
  sheet = document.body.firstElementChild;
  view = sheet.firstElementChild;
  document.title = sheet.lastElementChild.textContent;
  sheet.classList.add("picture");
  if (sheet.offsetWidth > WIDEST) {
    for (const table of view.querySelectorAll("table.data")) {
      table.style.width = "min-content";
      table.classList.toggle("records", table.offsetWidth > WIDEST - 32);
      table.style.width = "";
    }
  }
  const { width, height } = sheet.getBoundingClientRect();
  const room = Math.floor(width * TALLEST);
  let pages = [];
  if (height <= room) pages = [{}];
  else if (mostPages === null || height <= room * mostPages) pages = paginate(room - 56);
  if (mostPages !== null && pages.length > mostPages) pages = [];
  return { width: Math.ceil(width), height: Math.ceil(height), pages };
}

// The fewest pages that fit, then the shortest pages that are no more in number.
function paginate(room) {
  const origin = view.getBoundingClientRect();
  const span = (box) => [box.top - origin.top, box.bottom - origin.top];
  const breaks = gaps([...unbreakable(view, room / 1.5)].map(span));
  const headers = [...view.querySelectorAll("thead")]
    .map((head) => [...span(head.parentNode.getBoundingClientRect()), head.offsetHeight])
    .filter(([, , height]) => height < room / 3);

  const fill = (most) => {
    const pages = [];
    for (let top = 0, next = 0; top < origin.height - 1; ) {
      const [, , header = 0] = headers.find(([from, to]) => from + 1 < top && top < to - 1) ?? [];
      const limit = top + most - header;
      while (next < breaks.length && breaks[next] <= limit) next++;
      const end =
        limit >= origin.height ? origin.height : breaks[next - 1] > top ? breaks[next - 1] : limit;
      pages.push({ top: top - header, height: end - top + header });
      top = end;
    }
    return pages;
  };

  let pages = fill(room);
  for (let most = room - 16; most > room / 1.5; most -= 16) {
    const shorter = fill(most);
    if (shorter.length > pages.length) break;
    pages = shorter;
  }
  return pages.map((page, index) => ({ ...page, number: index + 1, of: pages.length }));
}

// The boxes that no page may end in: rows and items where they fit, else their lines of text.
function* unbreakable(node, tallest) {
  if (node.nodeType === Node.TEXT_NODE) {
    const range = document.createRange();
    range.selectNode(node);
    for (const { top, bottom } of range.getClientRects())
      yield { top: top + 1, bottom: bottom - 1 };
  } else if (node.nodeType === Node.ELEMENT_NODE) {
    const box = node.getBoundingClientRect();
    if (
      node.matches("h1, h2, h3, .listing header, thead") &&
      box.height &&
      box.height < tallest / 2
    ) {
      yield { top: box.top, bottom: box.bottom + 24 }; // It stays with what follows.
    } else if (node.matches("tr, li, svg, img, .keep") && box.height <= tallest) {
      yield box;
    } else {
      for (const child of node.childNodes) yield* unbreakable(child, tallest);
    }
  }
}

function gaps(spans) {
  const found = [];
  let reach = 0;
  for (const [top, bottom] of spans.sort((a, b) => a[0] - b[0])) {
    if (top >= reach - 0.5 && reach > 0) found.push(Math.round((top + reach) / 2));
    reach = Math.max(reach, bottom);
  }
  return found;
}

// A table's header is sticky, so scrolling to a page repeats it there.
function show({ top, height, number, of }) {
  sheet.classList.add("paged");
  view.style.height = `${height}px`;
  view.scrollTop = top;
  sheet.querySelector(".folio").textContent = `${number} / ${of}`;
  return Math.ceil(sheet.getBoundingClientRect().height);
}
