import { byId } from "./dom.js";
import { start } from "./frame.js";
import { guide } from "./guide.js";
import { drawSteps } from "./steps.js";

// A step that is done folds away until all are. Then the page serves for adding another machine or client.
start(() => {
  byId("setup").classList.toggle("open", drawSteps() === 0);
  guide();
});
