for (const atlas of document.querySelectorAll(".atlas")) {
  atlas.addEventListener("change", ({ target }) => {
    for (const sheet of atlas.querySelectorAll(".sheet")) sheet.hidden = sheet.dataset.metric !== target.value;
  });
  // A touch screen shows no tooltips.
  atlas.addEventListener("pointerover", ({ target }) => {
    if (target.matches("td")) atlas.querySelector("output").textContent = `${target.textContent} (${target.title})`;
  });
}
