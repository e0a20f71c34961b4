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
  const aroundFocus = [];
  for (let at = document.activeElement; at && parent.contains(at); at = at.parentElement) aroundFocus.push(at);
  morph(parent, h("div", {}, ...children));
  for (const element of parent.querySelectorAll("[data-lazy]:empty")) {
    for (const child of builders.get(element)?.() ?? []) element.append(child);
  }
  // If the focused element has gone, what was around it takes the focus, so the keyboard keeps its place.
  const kept = aroundFocus.find((element, at) => element.isConnected && (at === 0 || element === parent || element.matches("[data-key]")));
  if (kept instanceof HTMLElement && kept !== document.activeElement) {
    if (kept !== aroundFocus[0]) kept.tabIndex = -1;
    kept.focus({ preventScroll: true });
  }
}

/** @type {WeakMap<Element, () => Node[]>} */
const builders = new WeakMap();

/**
 * An element whose children are costly. fill builds them once for each key.
 * @param {string} spec @param {string} key @param {() => Node[]} build
 */
export function lazy(spec, key, build) {
  const element = h(spec, { "data-key": key, "data-lazy": true });
  builders.set(element, build);
  return element;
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
    else if (old instanceof Text && node instanceof Text) setText(old, node.data);
    return old ?? node;
  });
  for (const { node } of spare) node.remove();
  let next = current.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else current.insertBefore(node, next);
  }
}

/** Text that only grows keeps its selection. @param {Text} node @param {string} text */
function setText(node, text) {
  if (!text.startsWith(node.data)) node.data = text;
  else if (text.length > node.length) node.appendData(text.slice(node.length));
}

/** @param {HTMLElement} current @param {HTMLElement} wanted */
function adopt(current, wanted) {
  for (const name of new Set([...current.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "aria-disabled" || name === "aria-busy" || name === "tabindex") continue; // these are set after drawing
    if (value === null) current.removeAttribute(name);
    else if (value !== current.getAttribute(name)) current.setAttribute(name, value);
  }
  current.onclick = wanted.onclick;
  current.onchange = wanted.onchange;
  if (!builders.has(wanted)) morph(current, wanted);
}
