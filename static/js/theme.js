// A classic script in the head, so that the chosen theme is there before the first paint.
{
  const root = document.documentElement;
  const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = localStorage.getItem("theme") ?? "";

  document.addEventListener("click", ({ target }) => {
    if (!(target instanceof Element && target.closest("#theme"))) return;
    const wanted = (root.dataset.theme || system()) === "dark" ? "light" : "dark";
    // Coming back to the system's theme follows the system again.
    root.dataset.theme = wanted === system() ? "" : wanted;
    localStorage.setItem("theme", root.dataset.theme);
  });
}
