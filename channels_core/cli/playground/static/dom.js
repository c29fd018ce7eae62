/** An element. Children that are strings stay text. */
export function h(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  use.setAttribute("href", `#${name}`);
  svg.append(use);
  return svg;
}

export function clock(seconds) {
  return new Date(seconds * 1000).toLocaleTimeString([], { timeStyle: "short", hourCycle: "h23" });
}

const TITLES = {
  telegram: "Telegram",
  whatsapp: "WhatsApp",
  evolution: "Evolution API",
  messenger: "Messenger",
  instagram: "Instagram",
  slack: "Slack",
  twilio: "Twilio",
};

export const title = (name) => TITLES[name] ?? name;

/** Returns a function that scrolls to the end, unless the reader has scrolled back. */
export function follow(list) {
  let behind = false;
  let last = 0;
  list.addEventListener("scroll", () => {
    const atEnd = list.scrollHeight - list.scrollTop - list.clientHeight < 40;
    behind = !atEnd && (behind || list.scrollTop < last);
    last = list.scrollTop;
  });
  return ({ always = false } = {}) => {
    if (always || !behind) list.scrollTop = list.scrollHeight;
  };
}
