"use client";

/** One component, or the text that was stored with it when that can't be drawn. */

import { Component, createElement, useContext, useLayoutEffect } from "react";
import { el } from "../../../channels_core/surfaces/static/client/dom.js";
import { drawComponent } from "../../../channels_core/surfaces/static/client/parts.js";
import { AgentContext } from "./provider.js";
import { useShadow } from "./shadow.js";

/** @import { ReactElement, ReactNode } from "react" */
/** @import { Props, Ui } from "../../../channels_core/surfaces/static/client/types.js" */
/** @import { Agent } from "./provider.js" */
/** @typedef {import("./provider.js").GenuiRegistry} GenuiRegistry */
/** @typedef {{ type: string, props: Props, children?: TreeNode[] }} TreeNode */

const TREE = "genui:tree";

/** Draws a `ui` part with the provider's registry.
 *
 * If a renderer is missing or of another version, if props don't validate, or if it throws, this
 * shows `fallback`, or else the stored text. A tree falls back as a whole.
 * @param {{ part: Ui, fallback?: ReactNode }} props */
export function GenerativeUI({ part, fallback }) {
  const agent = useContext(AgentContext);
  if (!agent) return fallback ?? part.fallbackText;
  const instead = fallback ?? createElement(Stored, { part: { ...part, html: undefined } });
  const root =
    part.component === TREE ? part.props.root : { type: part.component, props: part.props };
  const versions = part.componentVersions ?? { [part.component]: part.version };
  const drawn = draw(/** @type {TreeNode} */ (root), versions, agent, 0);
  if (drawn) return createElement(Boundary, { instead, of: JSON.stringify(root) }, drawn);
  const builtin = agent.genui.builtins && part.html && !part.html.includes("<div data-component=");
  return builtin ? createElement(Stored, { part }) : instead;
}

/** @param {TreeNode} node @param {Record<string, number>} versions @param {Agent} agent
 * @param {number} key @returns {ReactElement | null} */
function draw({ type, props, children = [] }, versions, agent, key) {
  const { registry = {}, catalog = [] } = agent.genui;
  const defined = [...catalog].find(({ name }) => name === type);
  const declared = agent.uiCapabilities?.components.find(({ name }) => name === type);
  const version = defined?.version ?? declared?.version ?? 1;
  if (!Object.hasOwn(registry, type) || version !== versions[type]) return null;
  if (Object(defined?.props?.["~standard"].validate(props)).issues) return null;
  const inside = children.map((child, index) => draw(child, versions, agent, index));
  return inside.includes(null) ? null : createElement(registry[type], { key, ...props }, ...inside);
}

/** As the server drew it. Until the styles have come, it is the text alone.
 * @param {{ part: Ui }} props */
function Stored({ part }) {
  const [ref, view] = useShadow(() => ({ element: el("div", "message") }));
  const { html, fallbackHtml, fallbackText } = part;
  useLayoutEffect(
    () => view?.element.replaceChildren(drawComponent(part)),
    [view, html, fallbackHtml, fallbackText],
  );
  return createElement("div", { ref }, !view && fallbackText);
}

/** @typedef {{ instead: ReactNode, of: string, children?: ReactNode }} BoundaryProps */
/** @typedef {{ failed: boolean, of: string }} BoundaryState */

/** It tries again when the props change, as those of a preview do.
 * @extends {Component<BoundaryProps, BoundaryState>} */
class Boundary extends Component {
  state = { failed: false, of: "" };

  static getDerivedStateFromError() {
    return { failed: true };
  }

  /** @param {BoundaryProps} props @param {BoundaryState} state */
  static getDerivedStateFromProps({ of }, state) {
    return of === state.of ? null : { failed: false, of };
  }

  render() {
    return this.state.failed ? this.props.instead : this.props.children;
  }
}
