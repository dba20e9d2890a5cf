// The sign-in form takes the whole link as well as its token, and keeps the view that was asked for.
import "./actions.js";

const form = document.getElementById("sign-in");
if (form) {
  const url = new URL(location);
  document.getElementById("refused").hidden = !url.searchParams.has("token");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const typed = form.elements.token.value.trim();
    const inLink = URL.canParse(typed) && new URL(typed).searchParams.get("token");
    url.searchParams.set("token", inLink || typed);
    location.replace(url);
  });
}
