// The slider between a picture before and after its repair.
import { on } from "./dom.js";

on("input", ".wipe input", (slider) => {
  slider.parentElement.style.setProperty("--at", `${slider.value}%`);
});
