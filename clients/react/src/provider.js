/** The connection to the bot, and what the page can draw. */

import {
  createContext,
  createElement,
  useContext,
  useEffect,
  useMemo,
  useReducer,
  useRef,
} from "react";
import { AgentClient } from "../../../channels_core/surfaces/static/client/http.js";

/** @import { ComponentType, ReactNode } from "react" */
/** @import { GetHeaders } from "../../../channels_core/surfaces/static/client/http.js" */
/** @import { UiCapabilities } from "../../../channels_core/surfaces/static/client/types.js" */

/** @typedef {Record<string, ComponentType<any>>} GenuiRegistry React components, by name. */

/** @typedef {object} Definition
 * @property {string} name
 * @property {number} [version] That the registry's component draws.
 * @property {{ "~standard": { validate(props: unknown): object } }} [props] A Standard Schema.
 */

/** @typedef {object} Genui
 * @property {GenuiRegistry} [registry]
 * @property {Iterable<Definition>} [catalog] To check props against before they are drawn.
 * @property {boolean} [builtins] Draw a builtin that the registry lacks as the server does.
 */

/** @typedef {{ client: AgentClient, visit: AbortSignal, genui: Genui, uiCapabilities?: UiCapabilities }} Agent */

export const AgentContext = createContext(/** @type {Agent | null} */ (null));

/** Goes around every chat. To connect as another user, give it another `key`.
 * @param {object} props
 * @param {string} [props.url] Of the bot's routes. By default, `/agent`.
 * @param {GetHeaders} [props.getHeaders]
 * @param {AgentClient} [props.backend] In place of `url` and `getHeaders`.
 * @param {Genui} [props.genui]
 * @param {UiCapabilities} [props.uiCapabilities] Left out, the server sends every component.
 * @param {ReactNode} [props.children] */
export function AgentProvider({ url, getHeaders, backend, genui = {}, uiCapabilities, children }) {
  const latest = useRef(getHeaders);
  latest.current = getHeaders;
  const client = useMemo(
    () => backend ?? new AgentClient({ url, getHeaders: () => latest.current?.() ?? {} }),
    [backend, url],
  );
  const { visit } = client;
  const [, render] = useReducer((count) => count + 1, 0);
  useEffect(() => {
    if (visit.aborted) render();
    visit.addEventListener("abort", render);
    return () => visit.removeEventListener("abort", render);
  }, [visit]);
  const value = { client, visit, genui, uiCapabilities };
  return createElement(AgentContext.Provider, { value }, children);
}

export function useAgent() {
  const agent = useContext(AgentContext);
  if (!agent) throw new Error("Put the chat inside an <AgentProvider>.");
  return agent;
}
