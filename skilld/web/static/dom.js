// Builds elements. Text only ever goes in as text, so nothing in a skill can become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

// `label` is what a screen reader says, where the same word stands on many buttons.
export function button(text, onclick, label) {
  const node = element("button", { type: "button", onclick }, text);
  if (label) node.setAttribute("aria-label", label);
  return node;
}

// Replaces a list's content, and keeps the keyboard's place in it.
export function refill(list, children) {
  const key = list.contains(document.activeElement) && document.activeElement.dataset.key;
  list.replaceChildren(...children);
  if (key) ([...list.querySelectorAll("[data-key]")].find((node) => node.dataset.key === key) ?? list).focus();
}
