// Follows the story. Only the parts that have changed are replaced, and the button never is, so that it keeps the focus.
const button = document.querySelector("button");
const shown = new Map([...document.querySelectorAll("[data-follows]")].map((part) => [part, part.innerHTML]));

function replace(part, html) {
  const focusable = () => [...part.querySelectorAll("a[href], summary")];
  const focused = focusable().indexOf(document.activeElement);
  part.innerHTML = html;
  shown.set(part, html);
  if (focused >= 0) (focusable()[focused] ?? button).focus({ preventScroll: true });
}

async function follow() {
  try {
    const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
    for (const [part, html] of shown) {
      const now = page.getElementById(part.id).innerHTML;
      if (now !== html) replace(part, now);
    }
    const { textContent, ariaDisabled } = page.querySelector("button");
    Object.assign(button, { ariaDisabled }, button.textContent === textContent ? {} : { textContent });
    setTimeout(follow, 400);
  } catch {
    Object.assign(button, { ariaDisabled: "true", textContent: "The demo has ended" });
  }
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (button.ariaDisabled === "true") return;
  button.ariaDisabled = "true";
  history.replaceState(null, "", "/"); // A link may have led to an earlier story's repository.
  document.querySelector("main").scrollIntoView();
  fetch("/next", { method: "POST" });
});

follow();
