// Keys and reusable comments for the marking page. Every move to another student submits the form, and so saves it.

/**
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} kind
 * @returns {T}
 */
function part(parent, selector, kind) {
  const element = parent.querySelector(selector);
  if (!(element instanceof kind)) throw new Error(`the page has no ${selector}`);
  return element;
}

const form = part(document, "#marks", HTMLFormElement);
const student = part(form, "#student", HTMLSelectElement);
let unsaved = "unsaved" in form.dataset;

/** @param {KeyboardEvent} event */
function onKey(event) {
  const typing = event.target instanceof HTMLElement && event.target.matches("input, textarea, select");
  const modified = event.ctrlKey || event.metaKey;
  if (event.key === "Enter" && modified) {
    part(form, "#onward", HTMLButtonElement).click();
  } else if (event.key === "Escape" && document.activeElement instanceof HTMLElement) {
    document.activeElement.blur();
  } else if (typing || modified || event.altKey) {
    return;
  } else if (event.key === "m") {
    const field = form.querySelector(".mark[open] input:placeholder-shown") ?? form.querySelector(".mark[open] input");
    if (field instanceof HTMLInputElement) {
      field.focus();
      field.select();
    }
  } else {
    const button = [...form.querySelectorAll("button")].find((one) => one.dataset.keys?.split(" ").includes(event.key));
    if (!button) return;
    button.click();
  }
  event.preventDefault();
}

/** @param {HTMLButtonElement} button */
function reuse(button) {
  const mark = button.parentElement ?? form;
  part(mark, "input", HTMLInputElement).value = button.dataset.points ?? "";
  part(mark, "textarea", HTMLTextAreaElement).value = button.dataset.comment ?? "";
  unsaved = true;
}

document.addEventListener("keydown", onKey);
for (const button of form.querySelectorAll("button")) {
  if (button.matches(".reuse")) button.addEventListener("click", () => reuse(button));
}
student.addEventListener("change", () => {
  const jump = part(form, "#jump", HTMLButtonElement);
  jump.value = student.value;
  jump.click();
});
form.addEventListener("input", () => (unsaved = true));
form.addEventListener("submit", () => (unsaved = false));
window.addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
if (matchMedia("(min-width: 1001px)").matches) {
  document.querySelector(".listing .error")?.scrollIntoView({ block: "center" });
}
