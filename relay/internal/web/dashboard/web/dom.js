// Builds and updates elements. Strings only ever become text nodes.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | boolean | undefined | ((event: Event) => unknown)>} Attributes */

/**
 * @param {string} spec a tag and its classes, such as "p.muted.small"
 * @param {Attributes} attributes functions become handlers; "data-key" identifies it among its siblings
 * @param {Child[]} children
 */
export function h(spec, attributes = {}, ...children) {
  const [tag = "div", ...classes] = spec.split(".").filter(Boolean);
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Object.assign(element, { [name]: value });
    else if (value) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * Makes an element's children match, keeping those it has, so that an update
 * disturbs no click, focus, selection or open menu.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  morph(parent, h("div", {}, ...children));
}

/** @param {Node} node */
const identity = (node) => `${node.nodeName} ${node instanceof HTMLElement ? node.dataset.key : ""}`;

/** @param {Element} current @param {Element} wanted */
function morph(current, wanted) {
  const spare = [...current.childNodes].map((node) => ({ node, id: identity(node) }));
  const nodes = [...wanted.childNodes].map((node) => {
    const id = identity(node);
    const at = spare.findIndex((old) => old.id === id);
    const old = at < 0 ? undefined : spare.splice(at, 1)[0]?.node;
    if (old instanceof HTMLElement && node instanceof HTMLElement) adopt(old, node);
    else if (old && old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
    return old ?? node;
  });
  for (const { node } of spare) node.remove();
  let next = current.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else current.insertBefore(node, next);
  }
}

/** @param {HTMLElement} current @param {HTMLElement} wanted */
function adopt(current, wanted) {
  for (const name of new Set([...current.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "aria-disabled" || name === "aria-busy") continue; // these belong to controls.js
    if (value === null) current.removeAttribute(name);
    else if (value !== current.getAttribute(name)) current.setAttribute(name, value);
  }
  current.onclick = wanted.onclick;
  current.onchange = wanted.onchange;
  morph(current, wanted);
}
