/** The element's own drawing, in a shadow root that keeps its styles and the page's apart. */

import { useEffect, useRef, useState } from "react";
import { el, stylesheet } from "../../../channels_core/surfaces/static/client/dom.js";
import { insist } from "../../../channels_core/surfaces/static/client/http.js";
import { useAgent } from "./provider.js";

/** @import { Settings } from "../../../channels_core/surfaces/static/client/types.js" */

/** Gives a ref for the host, and what `make` made once the bot's texts and styles have come.
 * @template {{ element: Element }} Made
 * @param {(settings: Settings) => Made} make Called once for each connection.
 * @returns {[import("react").RefObject<HTMLDivElement | null>, Made | undefined]} */
export function useShadow(make) {
  const { client, visit } = useAgent();
  const host = useRef(/** @type {HTMLDivElement | null} */ (null));
  const first = useRef(make);
  const [made, setMade] = useState(/** @type {Made | undefined} */ (undefined));
  useEffect(() => {
    if (visit.aborted) return;
    host.current?.shadowRoot?.replaceChildren();
    const life = new AbortController();
    const load = () => Promise.all([client.settings(), stylesheet(client.url)]);
    const mount = (/** @type {[Settings, CSSStyleSheet]} */ [settings, sheet]) => {
      if (life.signal.aborted || !host.current) return;
      const root = host.current.shadowRoot ?? host.current.attachShadow({ mode: "open" });
      const view = first.current(settings);
      root.adoptedStyleSheets = [sheet];
      root.replaceChildren(el("div", "root themed", { lang: settings.language }, view.element));
      setMade(view);
    };
    // A refusal is the chat's `connection`, for the page to show.
    insist(load, life.signal).then(mount, () => {});
    return () => life.abort();
  }, [client, visit]);
  return [host, made];
}
