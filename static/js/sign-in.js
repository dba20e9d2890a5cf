// The pages that someone sees before they are signed in.
import "./actions.js";
import { find, make } from "./dom.js";
import { begin, NOT_PASSED_ON, resume } from "./session.js";

const url = new URL(location.href);
const { secret, stranger } = find("#main").dataset;

if (secret) {
  url.searchParams.delete("token");
  history.replaceState(null, "", url);
  begin(secret).then((isIn) => (isIn ? goOn() : giveUp()));
} else if (stranger !== undefined && resume()) goOn();

function giveUp() {
  find("h1").textContent = "Cannot sign in";
  Object.assign(find(".problem"), { textContent: NOT_PASSED_ON, hidden: false });
}

// The page stays in sight if its address turns out to be a download.
function goOn() {
  find(".door").replaceChildren(make("h1", {}, "Signed in"));
  location.reload();
}

// The form takes the whole link as well as its token, and keeps the view that was asked for.
const form = find("#sign-in");
if (form) {
  find("#refused").hidden = !url.searchParams.has("token");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const typed = find("[name=token]", form).value.trim();
    const inLink = URL.canParse(typed) && new URL(typed).searchParams.get("token");
    url.searchParams.set("token", inLink || typed);
    location.replace(url);
  });
}
