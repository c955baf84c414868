// Follows the story. The page is replaced only when it has changed, so that open folds stay open.
let shown = null;

async function follow() {
  try {
    const html = await (await fetch("/")).text();
    if (html !== shown) {
      document.body.replaceWith(new DOMParser().parseFromString(html, "text/html").body);
      shown = html;
    }
    setTimeout(follow, 400);
  } catch {
    Object.assign(document.querySelector("button"), { disabled: true, textContent: "The demo has ended" });
  }
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  fetch("/next", { method: "POST" });
});

follow();
