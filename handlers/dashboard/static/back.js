// Back can show a page exactly as it was left, with the choices that led away from it over its own counts.
addEventListener("pageshow", (event) => {
  if (event.persisted) for (const form of document.forms) form.reset();
});
