// Builds and updates the page. Data only ever becomes text nodes and attribute values, never
// markup; the Content-Security-Policy forbids innerHTML and its like.

const isPresent = (value) => value !== null && value !== undefined && value !== false;

function nodes(children) {
  return children
    .flat(Infinity)
    .filter(isPresent)
    .map((child) => (child instanceof Node ? child : document.createTextNode(String(child))));
}

function setAttribute(element, name, value) {
  if (name === "style")
    element.style.cssText = value; // the policy refuses the attribute
  else element.setAttribute(name, value === true ? "" : String(value));
}

/**
 * An element, as in h("a.button", {href}, "text"). Null and false are left out.
 * @returns {any}
 */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element[name] = value;
    else if (isPresent(value)) setAttribute(element, name, value);
  }
  element.append(...nodes(children));
  return element;
}

function patch(old, fresh) {
  if (old === fresh) return;
  if (!(old instanceof HTMLElement)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  }
  old.onclick = fresh.onclick;
  fill(old, [...fresh.childNodes]);
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

/**
 * Gives a parent these children, reusing the nodes it has, so that focus, selection and scrolling
 * survive a live update. A node with a data-key is reused only for that key. Of handlers, only
 * onclick is carried over.
 */
export function fill(parent, ...children) {
  const spare = [...parent.childNodes];
  const wanted = nodes(children).map((fresh) => {
    const index = spare.findIndex((old) => identity(old) === identity(fresh));
    if (index < 0) return fresh;
    const [old] = spare.splice(index, 1);
    patch(old, fresh);
    return old;
  });
  for (const old of spare) old.remove();
  wanted.forEach((node, index) => {
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index]);
  });
}

let toastTimer;

export function toast(message, isProblem = false) {
  const box = document.getElementById("toast");
  box.textContent = message;
  box.className = isProblem ? "problem" : "";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => box.replaceChildren(), isProblem ? 10000 : 3000);
}
